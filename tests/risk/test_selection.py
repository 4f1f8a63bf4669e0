import numpy as np

from halfknown.core.sampling import Problem
from halfknown.risk.selection import FreshSelection, Selection, printed_candidates


def test_the_costliest_unlabeled_rows_join_once_until_u_has_no_more():
    scores = -np.arange(20.0)[:, None]
    problem = Problem(np.repeat([0, -1], [2, 18]), np.array([0.35]), "censoring")  # 5 are hidden
    selection, seen = Selection(), []
    for _ in range(3):
        selection = selection.grown(scores, problem, n_select=3)
        seen.append(selection.rows.tolist())
    assert seen == [[2, 3, 4], [2, 3, 4, 5, 6], [2, 3, 4, 5, 6]]


def test_a_row_joins_one_class_only():
    problem = Problem(np.array([0, 1, -1, -1, -1, -1]), np.array([0.5, 0.5]), "censoring")
    scores = np.tile([[0.0], [0], [4], [3], [2], [1]], 2)
    selection = Selection().grown(scores, problem, n_select=1)
    assert (selection.rows.tolist(), selection.classes.tolist()) == ([2, 3], [0, 1])


def test_the_grid_is_the_papers_at_its_size_and_shrinks_with_u():
    def grid(n_unlabeled):
        return printed_candidates(
            Problem(np.repeat([0, -1], [1, n_unlabeled]), np.array([0.5]), "censoring")
        )

    assert grid(50_000) == [40, 80, 160, 320]
    assert grid(5_000) == [4, 8, 16, 32]
    assert grid(100) == [1, 2, 4, 8]


def test_a_fresh_pick_is_the_top_by_weight_and_never_more_than_is_hidden():
    codes, scores = np.array([0, -1, -1, -1, -1]), np.array([[9.0], [1], [4], [3], [2]])
    problem = Problem(codes, np.array([0.5]), "case-control")
    assert FreshSelection.top(scores, problem, 1).rows.tolist() == [2]
    assert FreshSelection.top(scores, problem, 9).rows.tolist() == [2, 3]
    assert FreshSelection.top(-scores, problem, 9).rows.tolist() == [1, 4]
    weighted = Problem(codes, np.array([0.5]), "case-control", np.array([1, 2.5, 0.5, 0.5, 0.5]))
    assert FreshSelection.top(scores, weighted, 9).rows.tolist() == [2, 3, 4]
