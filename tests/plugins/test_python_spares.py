"""An interpreter serves its device's next call too, and the site's files start afresh in it."""

import pytest
from harness.life import DUMMY
from harness.python import PythonLab, write

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]

COUNTER = "CALLS = []\ndef count():\n    CALLS.append(1)\n    return len(CALLS)\n"
FILES = {
    "_utils/kit.py": COUNTER,
    "_modules/again.py": """
        import sys
        import lib
        from salt.utils import kit

        CALLS = []

        def count():
            CALLS.append(1)
            sys.calls = getattr(sys, "calls", 0) + 1
            __context__["calls"] = __context__.get("calls", 0) + 1
            own = [len(CALLS), kit.count(), __utils__["kit.count"](), lib.count()]
            return {"own": own, "interpreter": sys.calls, "context": __context__["calls"]}
    """,
}


def test_globals_last_for_one_call_and_no_interpreter_changes_device(tmp_path):
    write(tmp_path / "site", {"lib.py": COUNTER})
    devices = {"d1": DUMMY, "d2": DUMMY}
    with PythonLab(tmp_path, devices, FILES, python_path=str(tmp_path / "site")) as lab:
        lab.wait_ready()
        thrice = "{{ [salt.again.count(), salt.again.count(), salt.again.count()] | tojson }}"
        for id in devices:
            calls = lab.ok(id, "slsutil.renderer", string=thrice)
            assert [call["own"] for call in calls] == [[1, 1, 1, 1]] * 3
            assert [call["interpreter"] for call in calls] == [1, 2, 3]
            assert [call["context"] for call in calls] == [1, 2, 3]
