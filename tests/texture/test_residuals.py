import numpy as np

from bonaface.texture.residuals import cells, log_spectrum, noise_residual


def test_the_residual_holds_the_noise_and_not_the_edge():
    noise = np.random.default_rng(0).normal(0, 2, (64, 64))
    scene = np.where(np.arange(64) < 32, 40, 200) + np.zeros((64, 1))
    residual = noise_residual(scene + noise)
    assert np.corrcoef(residual.ravel(), noise.ravel())[0, 1] > 0.85
    assert np.abs(residual[:, 30:34]).max() < 5


def test_cells_run_row_by_row_and_drop_the_remainder():
    plane = np.arange(25).reshape(5, 5)
    np.testing.assert_array_equal(cells(plane, 2)[1], [[2, 3], [7, 8]])


def test_a_wave_is_one_peak_in_the_spectrum():
    wave = np.cos(2 * np.pi * 5 * np.arange(32) / 32) + np.zeros((32, 1))
    assert np.argwhere(log_spectrum(wave) > 1e-6).tolist() == [[16, 5]]
