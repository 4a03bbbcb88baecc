import stat
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from minutebook.events.errors import MinutebookError
from minutebook.events.proofs import files
from minutebook.events.proofs.checkpoints import Checkpoint
from minutebook.events.proofs.signing import PublicKey, SigningKey

CHECKPOINT = Checkpoint(uuid4(), 41, bytes(range(32)))
SAVINGS = {
    "as written": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip().encode(),
    "indented": lambda text: ("\n  " + text.replace("\n", " \n  ")).encode(),
}


@pytest.fixture
def key(tmp_path):
    return SigningKey.load_or_create(tmp_path / "key.pem")


def test_the_example_of_the_signed_note_specification():
    key = PublicKey.from_argument(
        "example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k"
    )
    note = (
        "This is an example message.\n\n— example.com/foo Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2"
        "ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM=\n"
    )
    assert key.verifies_note(note)
    assert not key.verifies_note(note.replace("example message", "sample message"))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_checkpoint_in_another_encoding_is_refused_with_the_cause(key, tmp_path, encoding):
    (path := tmp_path / "checkpoint").write_text(key.sign_note("text\n", "origin"), encoding)
    with pytest.raises(MinutebookError, match="not UTF-8 text"):
        Checkpoint.read(path, key.public)


def test_racers_for_a_first_key_all_get_the_same_private_one(tmp_path):
    path = tmp_path / "home" / "key.pem"
    with ThreadPoolExecutor(8) as pool:
        keys = {key.public for key in pool.map(SigningKey.load_or_create, [path] * 8)}
    assert keys == {SigningKey.load(path).public}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_checkpoints_and_keys_read_however_they_were_saved(key, tmp_path, save):
    (tmp_path / "public").write_bytes(save(f"{key.public}\n"))
    (tmp_path / "note").write_bytes(save(CHECKPOINT.sign(key)))
    public = PublicKey.from_argument(str(tmp_path / "public"))
    assert Checkpoint.read(tmp_path / "note", public) == CHECKPOINT


def test_a_checkpoint_that_is_sent_as_text_is_read_like_a_file(key):
    pasted = "\ufeff" + CHECKPOINT.sign(key).replace("\n", "\r\n")
    assert Checkpoint.parse(pasted, key.public) == CHECKPOINT
    with pytest.raises(MinutebookError, match=r"^The checkpoint has been altered"):
        Checkpoint.parse(pasted.replace("\n41\r", "\n42\r"), key.public)


def test_no_changed_byte_of_a_checkpoint_passes(key, tmp_path):
    note, path = CHECKPOINT.sign(key).rsplit("\n", 2)[0].encode(), tmp_path / "note"
    for at in range(len(note)):
        path.write_bytes(note[:at] + bytes([note[at] ^ 2]) + note[at + 1 :])
        with pytest.raises(MinutebookError):
            Checkpoint.read(path, key.public)


def test_a_witness_may_add_its_signature(key, tmp_path):
    witness = SigningKey.load_or_create(tmp_path / "witness.pem")
    note = CHECKPOINT.sign(witness) + CHECKPOINT.sign(key).splitlines(keepends=True)[-2]
    assert Checkpoint.verified(note, key.public) == CHECKPOINT


def test_what_is_not_a_public_key_is_refused_and_not_repeated(key, tmp_path):
    good, private = str(key.public), tmp_path / "key.pem"
    mistyped = good[:-1] + ("B" if good.endswith("A") else "A")
    for given in ("", good[:-4], mistyped, "x" * 5000, "\udcff", private, private.read_text()):
        with pytest.raises(MinutebookError, match=r"^The key given is neither") as refusal:
            PublicKey.from_argument(str(given))
        assert "PRIVATE" not in str(refusal.value)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def interrupted():
        with files.atomic_write(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(one, one.read_text()) for one in tmp_path.iterdir()] == [(path, "old")]
