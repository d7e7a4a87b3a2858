import pytest
from nights import Team


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)
