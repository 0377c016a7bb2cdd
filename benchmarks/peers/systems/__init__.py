"""How each system is started and asked."""

from benchmarks.peers.systems.aegra import Aegra
from benchmarks.peers.systems.celery import CeleryGraph
from benchmarks.peers.systems.deskhand import Deskhand

SYSTEMS = {"deskhand": Deskhand, "celery": CeleryGraph, "aegra": Aegra}
