"""The page on which closings are decided a group at a time."""

import re

TITLE = "Saving <script>alert(1)</script> fails"


async def test_a_swept_group_is_decided_together_and_new_activity_stops_one(client, repo):
    for _ in range(3):
        repo.open_issue(TITLE, "Press Save twice, and the <img src=x onerror=alert(2)> note is empty.")
    page = await client.post("/closings/sweep", data={"repository": "acme/widgets"})
    selected = re.findall(r'name="ticked" value="([^"]+)"', page.text)
    assert (len(selected), "<script>alert" in page.text, "<img src=x" in page.text) == (2, False, False)
    assert "See them side by side" in (await client.get("/inbox")).text
    assert (await client.post("/closings", data={"verdict": "approve"})).status_code == 400

    repo.comment(3, "Mine is different.", by="reporter")
    page = await client.post("/closings", data={"verdict": "approve", "ticked": selected})
    assert [each.state for each in repo.issues.values()] == ["open", "closed", "open"]
    assert "new activity" in page.text

    [undo] = re.findall(r'action="(/runs/\w+/undo)"', page.text)
    await client.post(undo)
    page = await client.get(page.url)
    assert (repo.issues[2].state, "was reopened" in page.text, undo in page.text) == ("open", True, False)
