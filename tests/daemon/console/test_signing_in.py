"""Signing in, in Chromium and behind a TLS proxy."""

from playwright.sync_api import expect

from tests.support.tls_proxy import tls_proxy


def test_signing_in_and_working_behind_a_tls_proxy(browser, api, misled, cli, name, tmp_path):
    key = api.key("operator", [name])
    with (
        tls_proxy(api.url, tmp_path) as url,
        browser.new_context(base_url=url, ignore_https_errors=True) as context,
    ):
        page, link = context.new_page(), f"{url}/sign-in?key={key.key}"
        deep = f"{url}/agents/{name}/timeline?q=Sundays"

        def from_webmail(html):
            page.goto(f"{api.url.replace('127.0.0.1', 'localhost')}/health")
            page.set_content(html)
            page.get_by_text("Open").click()

        page.goto(deep)
        page.get_by_label("Key").fill("mistyped")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("unknown")
        page.get_by_label("Key").fill(f" {link} ")
        page.keyboard.press("Enter")
        expect(page).to_have_url(deep)
        assert [(c["secure"], c["sameSite"]) for c in context.cookies()] == [(True, "Strict")]
        misled.remember("holidays", "Closed on Sundays")
        expect(page.locator("#events")).to_contain_text("Closed on Sundays")
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{url}/sign-in")

        from_webmail(f'<a href="{link}">Open</a>')
        expect(page.locator("main")).to_contain_text(key.name)
        assert context.cookies() == []
        page.get_by_role("button", name="Sign in").click()
        expect(page).to_have_url(f"{url}/")
        assert [cookie["secure"] for cookie in context.cookies()] == [True]

        from_webmail(f'<a href="{url}/agents/{name}">Open</a>')
        page.get_by_role("link", name="Continue to the page").click()
        page.get_by_role("button", name="Pause learning").click()
        expect(page.get_by_role("button", name="Resume learning")).to_be_visible()
        assert page.url == f"{url}/agents/{name}"

        token = page.locator("[name=token]").first.input_value()
        fields = f'<input name="token" value="{token}"><button name="to" value="resume">Open'
        from_webmail(f'<form method="post" action="{url}/agents/{name}/learning">{fields}')
        expect(page.get_by_role("alert")).to_contain_text("Another site sent this request")
        assert cli.log(name, "learning.resumed") == []

        for path in ("/nowhere", f"/agents/{name}/nowhere"):
            assert page.goto(path).status == 404
            expect(page.locator("h1")).to_have_text("Not found")
        assert page.goto("/v1/nowhere").json()["error"] == "not_found"
