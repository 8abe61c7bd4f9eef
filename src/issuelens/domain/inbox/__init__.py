"""Proposals that wait for a maintainer, and the record of what people made of them."""
