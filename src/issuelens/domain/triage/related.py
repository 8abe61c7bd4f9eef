"""The other repositories in which a policy says to look for duplicates."""

from issuelens.domain.refs import repositories_named_in
from issuelens.domain.text.markdown import links, parse, prose


def repositories_in_policy(policy: str, home: str) -> dict[str, bool]:
    """Each name, and whether it surely means a repository. "launch/configuration" has that shape too."""
    page = parse(policy)
    text = prose(page, without={"struck"})
    set_apart = {*text.lower().replace("\t", "\n").splitlines()}
    set_apart.update(each.text.lower() for each in page.find("code") if "." not in each.text)
    linked = repositories_named_in("\n".join(links(page)))
    set_apart.update(name.lower() for name in linked)
    owners = {name.partition("/")[0] for name in [home.lower(), *set_apart] if "/" in name}
    return {name: name.lower().partition("/")[0] in owners for name in [*repositories_named_in(text), *linked]}
