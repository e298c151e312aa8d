use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::scan;

#[pyclass(frozen, module = "formats._core")]
pub struct Vocabulary(pub Arc<scan::Vocabulary>);

#[pymethods]
impl Vocabulary {
    #[new]
    fn new(tokens: Vec<Option<PyBackedBytes>>, control: &Bound<'_, PyAny>) -> PyResult<Self> {
        let control =
            control.try_iter()?.map(|id| id?.extract()).collect::<PyResult<Vec<u32>>>()?;
        Ok(Self(Arc::new(scan::Vocabulary::new(tokens, control))))
    }
}
