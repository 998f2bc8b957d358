"""Starts ThingsBoard IoT Gateway, in its own environment, without its update check and run-time installs."""

from pathlib import Path

from thingsboard_gateway.tb_gateway import daemon
from thingsboard_gateway.tb_utility.tb_loader import TBModuleLoader
from thingsboard_gateway.tb_utility.tb_updater import TBUpdater
from thingsboard_gateway.tb_utility.tb_utility import TBUtility

TBUpdater.check_for_new_version = TBUtility.install_package = lambda *_, **__: None
TBModuleLoader.find_paths()
TBModuleLoader.PATHS.append(str(Path(__file__).parent))
daemon()
