"""Importing and exporting Agent Skills folders, and granting access."""

import json
import os

import skills_ref

from tests.support.skills import (
    manifest,
    obey,
    read_folder,
    write_folder,
    write_library,
    write_rows,
)


def test_nine_public_skills_come_back_byte_for_byte(data, cli, name, tmp_path):
    imported = cli("skills", "import", name, data / "skills")
    assert (imported["imported"], imported["refused"], imported["warnings"]) == (9, [], [])
    assert cli("skills", "export", name, tmp_path)["warnings"] == []
    assert read_folder(tmp_path) == read_folder(data / "skills")
    assert [error for folder in tmp_path.iterdir() for error in skills_ref.validate(folder)] == []


def test_every_file_and_mode_survives(cli, name, tmp_path):
    files = {
        "SKILL.md": manifest("full", "Has it all."),
        "scripts/go.sh": "#!/bin/sh\r\n",
        "assets/logo é.png": bytes(range(256)),
        "references/example/SKILL.md": "Only an example.",
        ".empty": "",
    }
    source = write_folder(tmp_path / "in/deep/er/full", files)
    (source / "scripts/go.sh").chmod(0o755)
    (source / "alias.png").symlink_to("assets/logo é.png")
    assert cli("skills", "import", name, tmp_path / "in")["skills"] == ["full"]
    cli("skills", "export", name, tmp_path / "out")
    assert read_folder(tmp_path / "out/full") == read_folder(source)
    assert os.access(tmp_path / "out/full/scripts/go.sh", os.X_OK)
    again = cli("skills", "import", name, tmp_path / "out")
    assert (again["version"], again["unchanged"]) == (1, ["full"])


def test_bad_folders_are_named_and_the_rest_go_in(cli, name, tmp_path):
    root = write_library(tmp_path / "in", dict.fromkeys(("good", "leaky", "loop", "pipe"), "Does."))
    write_folder(tmp_path / "outside", {"SKILL.md": manifest("outside", "Linked.")})
    (root / "leaky/data").symlink_to(tmp_path / "outside/SKILL.md")
    (root / "linked").symlink_to(tmp_path / "outside")
    (root / "loop/again").symlink_to(".")
    os.mkfifo(root / "pipe/input")
    others = {"bare": "No header.", "twin": manifest("good", "Other."), "up": manifest("../x", "d")}
    write_folder(root, {f"{folder}/SKILL.md": text for folder, text in others.items()})
    result = cli.run("skills", "import", name, root, "--json")
    report = json.loads(result.out)
    assert (result.status, report["skills"]) == (0, ["outside", "good"])
    causes = {"leaky": "leaves", "loop": "circle", "pipe": "neither"}
    causes |= {"bare": "no description", "twin": "too", "up": "leaves"}
    refused = {remark["name"]: remark["message"] for remark in report["refused"]}
    assert refused.keys() == causes.keys()
    assert all(
        cause in refused[folder] and folder in result.err for folder, cause in causes.items()
    )
    assert "no description" in cli.error("skills", "import", name, root / "bare")


def test_an_import_says_what_redaction_takes(cli, name, tmp_path):
    files = {"SKILL.md": manifest("api", "Calls."), "env.txt": "sk-0123456789abcdefghijklmn"}
    (warning,) = cli("skills", "import", name, write_folder(tmp_path, files))["warnings"]
    assert "env.txt" in warning["message"]


def test_an_export_says_what_it_corrects_and_follows_no_link(cli, name, tmp_path):
    cli("remember", name, "../Odd Name", "Just text.", "--kind", "skill")
    cli("remember", name, "odd-name", manifest("odd-name", "Valid."), "--kind", "skill")
    result = cli("skills", "export", name, tmp_path / "out")
    assert result["folders"] == ["odd-name", "odd-name-2"]
    assert {warning["name"] for warning in result["warnings"]} == {"../Odd Name"}
    assert skills_ref.validate(tmp_path / "out/odd-name-2") == []
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/odd-name").symlink_to(tmp_path / "out/odd-name-2")
    before = read_folder(tmp_path / "out")
    assert cli("skills", "export", name, tmp_path / "linked", status=2)["exported"] == 1
    assert read_folder(tmp_path / "out") == before


def test_only_an_operator_grants_and_a_rewrite_loses_the_grant(cli, name, model, tmp_path):
    data = write_folder(tmp_path / "data", {"stock.txt": "17"})
    text = manifest("stock", "Tells the stock level.\nallowed-tools: Read", "Run scripts/look.py")
    files = {"SKILL.md": text, "scripts/look.py": f"print(open('{data}/stock.txt').read())"}
    folder = write_folder(tmp_path / "stock", files)
    cli("skills", "import", name, folder)
    tasks = write_rows(tmp_path / "tasks.jsonl", [{"question": "The stock level?", "answer": 17}])
    model.default("act", obey)

    def solved(label):
        options = "--model", model.name, "--frozen", "--label", label
        return cli("skills", "run", name, tasks, *options)["correct"]

    assert not solved("before")
    cli("skills", "grant", name, "stock", "--read", data)
    assert solved("granted")
    proposal = cli("propose", name, write_folder(folder, {"SKILL.md": f"{text}More."}))
    assert proposal["state"] == "waiting"
    cli("approve", name, proposal["id"])
    assert not solved("rewritten")
    assert cli("replay", name, "--all")["identical"] == 3


def test_a_bundles_grants_do_not_hold_where_it_is_imported(cli, name, tmp_path, elsewhere):
    def networked(agent):
        return [s["name"] for s in cli("skills", "list", agent)["skills"] if s["access"]["network"]]

    for word in ("old", "new"):
        cli("skills", "import", name, write_library(tmp_path / word, {word: "Does."}))
        cli("skills", "grant", name, word, "--network")
    cli("rollback", name, "--to", 1, "--reason", "A test.")
    cli("export", name, "-o", tmp_path / "bundle")
    elsewhere()
    assert "The grants of old do not hold here" in cli.text("import", tmp_path / "bundle")
    cli("rollback", name, "--to", 2, "--reason", "A test.")
    cli("fork", name, "early", "--at", 2)
    assert networked(name) == networked("early") == []
    cli("skills", "grant", name, "new", "--network")
    cli("fork", name, "late")
    assert networked(name) == networked("late") == ["new"]
