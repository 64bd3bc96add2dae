"""One primitive beside PyTorch."""

from contest import Contest, Result
from library import Run, Trial
from operands import Operands, check
from peers import find_peers
from torch_device import TorchDevice


def compare(
    device: TorchDevice, contest: Contest, trials: list[Trial], with_peers: bool, with_host: bool
) -> Result:
    library = device.library
    data = Operands(device, trials[0])
    peers = find_peers(trials[0], data)
    expected = peers.reference(0)

    def checked_run(trial: Trial) -> Run:
        primitive, arguments = library.primitive(trial), data.bind(trial)
        destination = data.reset_destination()
        library.execute(primitive, arguments[0])
        check(destination, expected, data.tolerance)
        return lambda i: library.execute(primitive, arguments[i])

    for trial in trials:
        contest.enter(trial, checked_run)
    if with_peers and contest.racing:
        for name, run in peers.rivals.items():
            contest.enter_peer(name, run)
    result = contest.finish()
    if with_host and "us" in result:
        result["host_us"] = library.host_microseconds(trials[0], data.bind(trials[0])[0])
    return result
