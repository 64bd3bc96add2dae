"""One primitive beside PyTorch."""

from argparse import Namespace

from comparison import Comparison, Result
from library import Measurement, Run
from operands import Operands, check
from peers import find_peers
from torch_device import TorchDevice


def compare(
    device: TorchDevice,
    comparison: Comparison,
    measurements: list[Measurement],
    suite: str,
    options: Namespace,
) -> Result:
    library = device.library
    data = Operands(device, measurements[0])
    peers = find_peers(measurements[0], data, suite, options.compile)
    expected = peers.reference(0)

    def checked_run(measurement: Measurement) -> Run:
        primitive, arguments = library.primitive(measurement), data.bind(measurement)
        destination = data.reset_destination()
        library.execute(primitive, arguments[0])
        check(destination, expected, data.tolerance)
        return lambda i: library.execute(primitive, arguments[i])

    for measurement in measurements:
        comparison.enter(measurement, checked_run)
    if options.peers and comparison.racing:
        for name, run in peers.rivals.items():
            comparison.enter_peer(name, run)
    result = comparison.finish()
    if suite == "host" and "us" in result:
        result["host_us"] = library.host_microseconds(
            measurements[0], data.bind(measurements[0])[0]
        )
    return result
