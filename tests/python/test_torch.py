"""PyTorch's tensors. It is too large for CI; .venv-benchmark has it."""

import numpy as np
import pytest

from sporadic import Error, ops

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*(beta|invariant)")


def test_a_pending_negation_or_conjugation_is_applied(echo):
    number = torch.tensor([1 + 2j])
    assert number.conj().imag.is_neg()
    assert echo(number.conj().imag, "float32").tolist() == [-2]
    assert echo(number.conj(), "complex64").tolist() == [1 - 2j]
    assert echo([number.conj().imag], "float32").tolist() == [[-2]]


def test_parameters_and_what_has_a_gradient(echo):
    weight = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    assert echo(weight, "float32").tolist() == [1, 2]
    assert ops.Add(weight * 2, weight).tolist() == [3, 6]


@pytest.mark.parametrize("form", ["to_sparse_coo", "to_sparse_csr", "to_sparse_csc"])
@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_sparse_tensors(echo, form, layout):
    dense = torch.tensor([[0, 1.0, 0], [0, 0, 0], [2, 0, 3]])
    sparse = getattr(dense, form)()
    assert np.array_equal(echo(sparse, "float32", layout=layout).to_scipy().toarray(), dense)
    assert np.array_equal(ops.CSRMM(sparse, dense), dense @ dense)


def test_duplicates_stand_for_their_sum():
    sparse = torch.sparse_coo_tensor([[1, 0, 1]], [1.0, 2.0, 4.0], (2,))
    assert ops.SparseToDense(sparse).tolist() == [2, 5]


def test_a_tensor_without_data_is_refused(echo):
    with pytest.raises(Error, match='input "x"'):
        echo(torch.empty(2, device="meta"), "float32")
