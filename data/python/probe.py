"""Describes this interpreter as one line of JSON. It imports nothing of the user's."""

import sys


def main() -> None:
    # With -c the working folder comes first, and may be a checkout of torch.
    sys.path[:] = [folder for folder in sys.path if folder]
    import importlib.util
    import json
    import os
    import sysconfig

    torch = importlib.util.find_spec("torch")
    folders = list(torch.submodule_search_locations or []) if torch else []
    facts = {
        "executable": sys.executable,
        "version": ".".join(map(str, sys.version_info[:3])),
        "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "include": sysconfig.get_path("include"),
        "scripts": sysconfig.get_path("scripts"),
        "site": sysconfig.get_path("purelib"),
        "data": sysconfig.get_path("data"),
        "managed": sys.prefix == sys.base_prefix
        and os.access(sysconfig.get_path("stdlib") + "/EXTERNALLY-MANAGED", os.F_OK),
        "path": sys.path,
        "torch": folders[0] if folders else None,
    }
    print(json.dumps(facts))


main()
