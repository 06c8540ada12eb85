"""`nar serve`, `nar deploy` and `nar push`."""

from argparse import Namespace


def serve(options: Namespace) -> None:
    from nar.page.app import serve

    serve(options.weights, options.host, options.port, options.share or None)


def deploy(options: Namespace) -> None:
    from nar.hub.space import deploy, write_space

    if options.dry_run:
        write_space(options.dry_run, options.space, options.weights)
        print(f"The Space's files are in {options.dry_run}. Nothing was uploaded.")
    else:
        print(deploy(options.space, options.weights, options.hardware, options.private))


def push(options: Namespace) -> None:
    from nar.hub.weights import push

    print(push(options.folder, options.repo, private=not options.public))
