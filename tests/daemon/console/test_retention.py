import sqlalchemy as sa

from minutebook.daemon.tables import retention_runs
from minutebook.events.types.control import RetentionSet


def test_settings_show_retention_to_a_key_that_reaches_the_family(visit, cli, session, agent, name):
    cli("hold", name, "--subject", "ada", "--reason", "Case 7.")
    with session.writing(name) as tx:  # With no next run, so that no worker changes what is shown.
        tx.append(RetentionSet(seconds=90 * 86_400))
        last = {"time": sa.func.now(), "outcome": "done", "bodies": 12}
        tx.connection.execute(retention_runs.insert().values(agent=agent.id, **last))
    page, said = visit("auditor"), cli("retention", name)
    page.goto(f"/agents/{name}/settings")
    card = page.get_by_role("region", name="Retention")
    assert "90d" in card.inner_text()
    counts = [int(text) for text in card.locator("[data-count]").all_inner_texts()]
    assert counts == [said["last_run"]["bodies"], said["held_subjects"]] == [12, 1]

    cli("fork", name, f"{name}-fork")
    page.reload()
    assert "does not reach them all" in card.inner_text()
