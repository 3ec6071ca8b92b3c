"""CuPy's least squares on any exported matrix. It needs the adjoint, which has a plan of its own.

spmv-tune tune matrices/long-rows.coo --plan a.json
spmv-tune tune matrices/long-rows.coo --transpose --plan at.json
spmv-tune export matrices/long-rows.coo --plan a.json --adjoint-plan at.json --out rows
PYTHONPATH=rows python3 examples/lsmr.py
"""

import cupy
import spmv
from cupyx.scipy.sparse.linalg import lsmr

DAMPING = 1.0

a = spmv.Operator()
b = cupy.ones(a.shape[0])
x = lsmr(a, b, damp=DAMPING, atol=1e-12, btol=1e-12)[0]

# The gradient of |b - A·x|² + DAMPING²·|x|² vanishes at the solution.
gradient = a.rmatvec(b - a @ x) - DAMPING**2 * x
residual = float(cupy.linalg.norm(gradient) / cupy.linalg.norm(a.rmatvec(b)))
print(f"relative residual of the normal equations {residual:.1e}")
raise SystemExit(0 if residual < 1e-8 else "it did not converge")
