"""Durable jobs. Our table, the ledger, holds each job and its state. DBOS decides which node runs it, and when."""
