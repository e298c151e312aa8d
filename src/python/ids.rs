//! Call ids: unique, though not secret, and cheaper than a system call each.

use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyString};

use super::strings::string;

static NEXT_SEED: AtomicU64 = AtomicU64::new(0);

#[pyfunction]
pub fn new_call_id(py: Python<'_>) -> Bound<'_, PyString> {
    const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let mut random = fastrand::Rng::with_seed(NEXT_SEED.fetch_add(1, Ordering::Relaxed));
    let mut id = *b"call_xxxxxxxxxxxxxxxxxxxxxxxx";
    for half in id["call_".len()..].chunks_mut(12) {
        let bits = random.u64(..);
        for (place, digit) in half.iter_mut().enumerate() {
            *digit = DIGITS[(bits >> (5 * place)) as usize % 32];
        }
    }
    string(py, str::from_utf8(&id).expect("the digits are ASCII"))
}

#[pyfunction]
fn seed(py: Python<'_>) -> PyResult<()> {
    let bytes = py.import("os")?.call_method1("urandom", (8,))?.extract()?;
    NEXT_SEED.store(u64::from_le_bytes(bytes), Ordering::Relaxed);
    Ok(())
}

/// A forked worker would otherwise repeat its parent's ids.
pub fn seed_now_and_after_fork(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        let hook = [("after_in_child", wrap_pyfunction!(seed, module)?)];
        register.call((), Some(&hook.into_py_dict(py)?))?;
    }
    seed(py)
}
