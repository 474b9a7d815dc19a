"""What the KNN reads from the comfort database."""

import numpy as np
import pytest

from cozy.occupants.sensation import knn
from tests.support import SHARED, needs_shared, write

HEADER = "thermal_sensation,ta,activity_20,age,gender,ht,wt"


def test_values_in_another_unit_count_as_not_stated(tmp_path):
    rows = ["0,23,1.2,30,male,1.8,70"] * 20 + ["1,23,65,999,male,0,70", "1,23,0,0,male,1.8,70000"]
    features, votes = knn.read_comfort_data(write(tmp_path / "votes.csv", "\n".join([HEADER, *rows])))
    assert len(votes) == 22
    assert np.nanmean(features, axis=0) == pytest.approx([23, 1.2, 30, 1, 2])


def test_records_without_an_activity_stay_among_the_neighbours(tmp_path):
    """Were the mean activity lifted far from 1 or 2, only the cold records would be near a warm room."""
    rows = ["-2,18,1.2,30,male,,"] * 20 + ["2,28,,30,male,,"] * 20 + ["0,23,100,30,male,,"] * 20
    features, votes = knn.read_comfort_data(write(tmp_path / "votes.csv", "\n".join([HEADER, *rows])))
    assert knn.fit(features[:, :2], votes).predict([[28, 1], [23, 1], [18, 1]]).tolist() == [2, 0, -2]


@needs_shared
@pytest.mark.slow
def test_every_feature_of_the_real_database_is_in_its_unit():
    features, _ = knn.read_comfort_data(SHARED / "comfort" / "db_measurements_v2.1.0.csv.gz")
    assert np.isfinite(features[:, 1]).sum() == 11_968 - 1_221
    assert np.nanmean(features[:, 1]) == pytest.approx(1.24, abs=0.01)
    assert (np.nanmax(features, axis=0) <= [40, 7, 95, 2, 3]).all()
    assert (np.nanmin(features, axis=0) >= [10, 0.4, 6, 1, 1]).all()
