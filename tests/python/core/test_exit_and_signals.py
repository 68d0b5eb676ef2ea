"""A call that is under way when Python exits, or when a signal comes."""

import signal

import numpy as np
import pytest

import foveal
from support.process import run_python


@pytest.mark.parametrize(
    "call",
    [
        "foveal.contiguous(image.T)",
        "foveal.decode_jpeg(jpeg)",
        "foveal.probe_jpeg(jpeg)",
        "foveal.probe_jpeg(SlowFile(jpeg))",
        "foveal.load_batch([png, jpeg] * 2, (8, 8))",
    ],
)
def test_a_daemon_thread_may_be_inside_a_call_at_exit(call):
    run_python(f"""
        import io, sys, threading, time
        import numpy as np
        from PIL import Image
        import foveal

        class SlowFile(io.BytesIO):
            def read(self, *count):
                time.sleep(0.001)
                return super().read(*count)

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        def encoded(kind):
            file = io.BytesIO()
            Image.fromarray(image).save(file, kind)
            return file.getvalue()

        def work():
            while True:
                {call}
                started.set()

        image = np.zeros((300, 400, 3), np.uint8)
        jpeg, png, started = encoded("JPEG"), encoded("PNG"), threading.Event()
        # Python destroys this once it has begun to end threads, which then have time to return.
        sys.modules["slow exit"] = SlowExit()
        threading.Thread(target=work, daemon=True).start()
        assert started.wait(60)
    """)


@pytest.mark.parametrize(
    "call",
    [
        lambda image, out: foveal.resize(image, (64, 64), out=out),
        lambda image, out: foveal.resize(image, (64, 64), out=out, pass_order="pillow_13"),
        lambda image, out: foveal.load_batch(
            [image[0, 0, ..., None]], (64, 64), color="gray", dtype="uint8", out=out
        ),
    ],
)
def test_a_signal_stops_the_resize_of_one_huge_image(call):
    def stop(*_):
        raise KeyboardInterrupt

    image = np.broadcast_to(np.ones(2**16, np.uint8), (1, 1, 2**18, 2**16))
    out = np.zeros((1, 1, 64, 64), np.uint8)
    foveal.set_num_threads(1)
    before = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            call(image, out)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert not out.all()
