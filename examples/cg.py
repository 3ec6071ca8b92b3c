"""CuPy's conjugate gradients on an exported symmetric positive definite matrix.

spmv-tune tune matrices/stencil.mtx --plan stencil.json
spmv-tune export matrices/stencil.mtx --plan stencil.json --out stencil
PYTHONPATH=stencil python3 examples/cg.py
"""

import cupy
import spmv
from cupyx.scipy.sparse.linalg import cg

a = spmv.Operator()
b = cupy.ones(a.shape[0])
x, _ = cg(a, b, rtol=1e-10)

residual = float(cupy.linalg.norm(b - a @ x) / cupy.linalg.norm(b))
print(f"relative residual {residual:.1e}")
raise SystemExit(0 if residual < 1e-8 else "it did not converge")
