"""SKILL.md is read leniently, and written so that the reference validator passes it."""

import pytest
import skills_ref
from hypothesis import given, settings
from hypothesis import strategies as st

from minutebook.memory.skills.differences import file_differences
from minutebook.memory.skills.skill import File, Skill, SkillError
from minutebook.memory.skills.specification import strict
from tests.support.skills import manifest, write_folder

CLEAN = manifest("refunds", '"Refunds: small ones"')


def read(content, **others):
    content = content.encode() if isinstance(content, str) else content
    return Skill.from_files({"SKILL.md": File(content), **others}, "folder")


def exported(skill, root):
    valid = strict(skill)
    folder = write_folder(root / valid.name, {"SKILL.md": valid.text})
    assert skills_ref.validate(folder) == []
    return skills_ref.read_properties(folder), valid


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"', ""),
        "\ufeff" + CLEAN.replace('"', "").replace("\n", "\r\n"),
        "\n\n" + CLEAN.replace("---\n", "--- \n"),
        manifest("refunds", "Refunds:\n  small ones"),
        manifest("refunds", ">-\n  Refunds:\n  small ones"),
    ],
)
def test_a_messy_file_loads_like_the_clean_one(content, tmp_path):
    skill = read(content)
    assert (skill.name, skill.description) == ("refunds", "Refunds: small ones")
    properties, valid = exported(skill, tmp_path)
    assert properties.description == "Refunds: small ones"
    assert valid.text.endswith("---\nDo it.\n")


@pytest.mark.parametrize(
    ("header", "kept"),
    [
        ("name: PDF & URL_Tool\ndescription: d", "PDF & URL_Tool"),
        ("name: a\ndescription: d\nversion: 1.10", "1.10"),
        ("name: a\ndescription: d\ntags: [x, y]", '["x", "y"]'),
        ("name: a\ndescription: d\nmetadata:\n  deep:\n    er: z", '{"er": "z"}'),
        ("name: a\ndescription: d\nallowed-tools: [Read, Bash]", "Read Bash"),
        ("name: a\ndescription: before --- after", "before --- after"),
        ("name: a\nname: a\ndescription: twice", "twice"),
        ("name: a\ndescription: Posts to the #ops channel", "Posts to the #ops channel"),
        ("name: a\ndescription: Fixes #12 # Why\n#old: 1", "Fixes #12"),
        ("description: [beta] no name", "[beta] no name"),
        (f"name: a\ndescription: {'long ' * 300}end", f"{'long ' * 300}end"),
    ],
)
def test_what_breaks_the_specification_is_told_and_kept(header, kept, tmp_path):
    properties, valid = exported(read(f"---\n{header}\n---\nBody"), tmp_path)
    assert valid.faults
    moved = properties.metadata or {}
    assert kept in (properties.description, properties.allowed_tools, *moved.values())


def test_a_valid_file_is_left_as_it_is(tmp_path):
    text = "---\n# Why\nname: no\ndescription: 'd'\nmetadata:\n  v: 1.10\n---\n\nBody"
    _, valid = exported(read(text), tmp_path)
    assert (valid.text, valid.faults) == (text, [])


@settings(max_examples=150)
@given(
    st.text(max_size=70), st.text(st.sampled_from("a: #-'\"\n\t[{&*!|>%@`\\é\x85\x07"), max_size=20)
)
def test_whatever_loads_exports_validly(tmp_path_factory, name, description):
    try:
        skill = read(manifest(name, description))
    except SkillError:
        return
    exported(skill, tmp_path_factory.mktemp("export"))


def test_bare_text_is_a_skill_too(tmp_path):
    properties, _ = exported(Skill("Small Refunds", "Refund at once\nunder 50."), tmp_path)
    assert (properties.name, properties.description) == (
        "small-refunds",
        "Refund at once under 50.",
    )


@pytest.mark.parametrize("path", ["../x", "/etc/x", "a/../../x", "a\\..\\x", "C:x", "SKILL.md/x"])
def test_paths_that_leave_the_folder_are_refused(path):
    with pytest.raises(SkillError):
        read(CLEAN, **{path: File(b"")})


def test_a_reviewer_sees_changed_scripts():
    old, new = (read(CLEAN, **{"s.py": File(code)}).item() for code in (b"a = 1", b"a = 2"))
    assert file_differences(old, new)[-2:] == ["-a = 1", "+a = 2"]
