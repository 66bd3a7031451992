import time


def eventually(check, within_s=60):
    """What `check` gives, as soon as that is true."""
    deadline = time.monotonic() + within_s
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {within_s} s"
        time.sleep(0.05)
    return result
