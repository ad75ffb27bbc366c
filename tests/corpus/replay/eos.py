"""The recordings of EOS."""

from .recording import Recording
from .servers import JsonRpc


class Eos(Recording):
    driver, handler, text_suffix = "eos", JsonRpc, "text"
