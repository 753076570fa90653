# PyInstaller's recipe for Duma. Run it with scripts/build-duma-app.
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

from duma import STATIC
from duma.desktop import BUNDLE_ID

here = Path(SPECPATH)
on_mac = sys.platform == "darwin"
# The small model that tells speech from noise. The speech model itself stays in the user's folder.
voice_files = collect_data_files("faster_whisper") if find_spec("faster_whisper") else []

analysis = Analysis(
    [str(here / "duma" / "__main__.py")],
    pathex=[str(here)],
    datas=[(str(STATIC), "duma/static"), *copy_metadata("parley"), *voice_files],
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
