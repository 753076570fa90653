# PyInstaller's recipe for Duma. Run it with scripts/build-duma-app.
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import copy_metadata

from duma import STATIC
from duma.desktop import BUNDLE_ID

here = Path(SPECPATH)
on_mac = sys.platform == "darwin"

analysis = Analysis(
    [str(here / "duma" / "__main__.py")],
    pathex=[str(here)],
    datas=[(str(STATIC), "duma/static"), *copy_metadata("parley")],
    # WebKitGTK runs helper programs from fixed system paths, so a Linux build leaves GTK out and only serves.
    excludes=["gi", "cairo", "tkinter", "uvloop", "mypy", "hypothesis", "pytest", "setuptools"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="Duma", console=not on_mac)
folder = COLLECT(program, analysis.binaries, analysis.datas, name="Duma")

if on_mac:
    # With no signing identity named, PyInstaller signs ad hoc and leaves the hardened runtime off.
    BUNDLE(
        folder,
        name="Duma.app",
        icon=str(here / "Duma.icns"),
        bundle_identifier=BUNDLE_ID,
        version=version("parley"),
        info_plist={
            "NSMicrophoneUsageDescription": "Duma records your voice when you answer a question by speaking.",
            "NSAppTransportSecurity": {"NSAllowsLocalNetworking": True},
            "NSHighResolutionCapable": True,
            "LSApplicationCategoryType": "public.app-category.developer-tools",
            "LSMinimumSystemVersion": "13.0",
        },
    )
