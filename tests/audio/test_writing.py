import errno
import resource

import numpy as np
import pytest

from jaxtts.audio.writing import write_audio


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".mp3"])
@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_failed_write_is_one_error_and_leaves_the_old_file(tmp_path, capfd, suffix, share):
    wave, path = np.random.RandomState(0).normal(0, 0.1, 70_000), tmp_path / f"a{suffix}"
    write_audio(path, wave, 22050)
    old, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(old)), limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            write_audio(path, wave, 22050)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == old
    assert capfd.readouterr() == ("", "")
