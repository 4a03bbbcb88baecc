"""A script that starts a command as a daemon: `detach.py PID_FILE COMMAND...`.

The command gets a session of its own and this script's descriptors. Its parent is gone at once,
so it is not among the descendants of whoever asked for it, and never becomes their zombie.
"""

import signal
import subprocess
import sys
from pathlib import Path


def main(pid_file: str, *command: str) -> None:
    # Ignored and blocked signals are inherited, and would make the command deaf to `stop`.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    try:
        child = subprocess.Popen(
            command, stdout=2, start_new_session=True, close_fds=False, umask=0o077
        )
        Path(pid_file).write_text(str(child.pid))
    except OSError as error:
        print(error)  # Not to the log, which a full disk would leave empty.
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
