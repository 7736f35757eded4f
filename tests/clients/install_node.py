"""Installs conda-forge's Node 22 in a folder, with conda's own library. Usage: install_node.py FOLDER"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(folder: str) -> None:
    packages = await solve(["conda-forge"], ["nodejs 22.*"], virtual_packages=VirtualPackage.detect())
    await install(packages, folder, show_progress=False)


asyncio.run(main(sys.argv[1]))
# rattler's threads can abort an interpreter that is shutting down.
os._exit(0)
