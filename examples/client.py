"""Runs a search at a Tiara server, and saves the best pictures.

pip install grpcio-tools
TIARA_SERVER=http://127.0.0.1:7700 TIARA_TOKEN=... python3 examples/client.py openverse "sports car"
"""

import argparse
import os
import sys
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import grpc

# gRPC generates the stubs from the protos as it imports them.
sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
messages, services = grpc.protos_and_services("tiara/v1/search.proto")


def connect(url: str) -> grpc.Channel:
    address = urlsplit(url)
    options = [("grpc.max_receive_message_length", 64 << 20)]
    if address.scheme == "https":
        return grpc.secure_channel(address.netloc, grpc.ssl_channel_credentials(), options)
    if address.hostname not in ("localhost", "127.0.0.1", "::1"):
        sys.exit("the token would travel in clear: use https")
    return grpc.insecure_channel(address.netloc, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source")
    parser.add_argument("name", help="an ImageNet class")
    parser.add_argument("--images", type=int, default=200)
    parser.add_argument("--top", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path("found"))
    args = parser.parse_args()

    tiara = services.SearchServiceStub(connect(os.environ["TIARA_SERVER"]))
    token = [("authorization", f"Bearer {os.environ['TIARA_TOKEN']}")]

    objective = messages.Objective(classes=messages.Objective.Classes(names=[args.name]))
    spec = messages.SearchSpec(source=args.source, objective=objective, images=args.images, top=args.top)
    create = messages.CreateSearchRequest(spec=spec, idempotency_key=str(uuid.uuid4()))
    search = tiara.CreateSearch(create, metadata=token).search

    for update in tiara.WatchSearch(messages.WatchSearchRequest(id=search.id), metadata=token):
        search = update.search
        print(f"{search.calls} calls, {search.images} images, best {search.best_score:.2f}", file=sys.stderr)
    if search.state == messages.STATE_FAILED:
        sys.exit(repr(search.message))

    args.out.mkdir(parents=True, exist_ok=True)
    results = tiara.GetSearch(messages.GetSearchRequest(id=search.id), metadata=token).results
    for rank, hit in enumerate(results, 1):
        picture = tiara.GetImage(messages.GetImageRequest(id=search.id, item_id=hit.id), metadata=token)
        (args.out / f"{rank}.img").write_bytes(picture.content)
        print(f"{hit.score:.2f} {hit.credit!r}")


if __name__ == "__main__":
    main()
