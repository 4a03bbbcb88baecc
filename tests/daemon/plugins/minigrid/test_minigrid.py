import subprocess
import sys

import gymnasium

from minutebook.daemon.environments import open_environment


def reversed_minigrid():
    env = gymnasium.make("minigrid:MiniGrid-Empty-5x5-v0")
    return gymnasium.wrappers.TransformAction(env, lambda action: 6 - action, env.action_space)


gymnasium.register("Reversed-v0", reversed_minigrid)


def test_wrapped_minigrid_shows_everything_but_the_mission_and_obeys_its_wrapper():
    env = open_environment("gym:Reversed-v0")
    start = env.reset(0)
    assert set(start) == {"grid", "carrying"}
    assert (start["grid"][1][1], start["grid"][3][3], env.horizon) == ([10, 0, 0], [8, 1, 0], 100)
    assert env.step(4).observation["grid"][1][2] == [10, 0, 0]


def test_a_module_in_the_current_folder_opens_in_silence(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gymnasium\ngymnasium.register('Mine-v0', 'minigrid.envs:EmptyEnv')\n"
    )
    script = (
        "from minutebook.daemon.environments import open_environment\n"
        "open_environment('gym:mine:Mine-v0').reset(0)"
    )
    done = subprocess.run([sys.executable, "-P", "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
