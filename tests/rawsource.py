"""Arrays as tensor streams, from stock elements alone."""


def caps(shape, dtype):
    dimensions = ":".join(map(str, reversed(shape))) or "1"
    return (
        "other/tensors,format=static,num_tensors=1,"
        f"dimensions='(string){dimensions}',types={dtype},rank={len(shape)}"
    )


def source(folder, *blocks, dtype=None, name="in"):
    """The start of a launch line that sends each of the equal blocks as a buffer."""
    (folder / name).write_bytes(b"".join(block.tobytes() for block in blocks))
    first = blocks[0]
    return (
        f"filesrc location={name} blocksize={first.nbytes}"
        f" ! {caps(first.shape, dtype or first.dtype)}"
    )
