"""Flower's end of the comparison, on its faster API. Run by a Python that has `flwr`, which the project does not."""

import sys
import time

import flwr
import numpy as np

ADDRESS = "127.0.0.1:9092"


class Client(flwr.client.NumPyClient):
    def __init__(self, seed, size):
        self._change = np.random.default_rng(seed).normal(0, 0.01, size).astype(np.float32)

    def fit(self, parameters, config):
        return [parameters[0] + self._change], 100, {}


class Strategy(flwr.server.strategy.FedAvg):
    def aggregate_fit(self, server_round, results, failures):
        mean = super().aggregate_fit(server_round, results, failures)
        assert not failures
        print(time.time(), flush=True)
        return mean


def serve(clients, size):
    strategy = Strategy(
        fraction_evaluate=0,
        min_fit_clients=clients,
        min_available_clients=clients,
        initial_parameters=flwr.common.ndarrays_to_parameters([np.ones(size, np.float32)]),
    )
    flwr.server.start_server(server_address=ADDRESS, config=flwr.server.ServerConfig(10**6), strategy=strategy)


if __name__ == "__main__":
    role, number, size = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    if role == "server":
        serve(number, size)
    else:
        flwr.client.start_client(server_address=ADDRESS, client=Client(number, size).to_client(), insecure=True)
