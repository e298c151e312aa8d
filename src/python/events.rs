//! The event classes. They are native so that making one costs a single allocation.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

macro_rules! event {
    ($class:ident { $($field:ident: $type:ty),+ }) => {
        #[pyclass(frozen, get_all, module = "formats._core")]
        pub struct $class {
            $(pub $field: $type),+
        }

        #[pymethods]
        impl $class {
            #[new]
            fn new($($field: $type),+) -> Self {
                Self { $($field),+ }
            }

            #[classattr]
            fn __match_args__(py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
                PyTuple::new(py, [$(stringify!($field)),+])
            }

            fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
                PyTuple::new(py, [$((&self.$field).into_py_any(py)?),+])
            }

            fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
                self.__getnewargs__(py)?.eq(other.__getnewargs__(py)?)
            }

            fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
                let fields = [$(
                    format!("{}={:?}", stringify!($field), (&self.$field).into_bound_py_any(py)?)
                ),+];
                Ok(format!("{}({})", stringify!($class), fields.join(", ")))
            }
        }
    };
}

event!(TextDelta { text: Py<PyString> });
event!(ReasoningDelta { text: Py<PyString> });
event!(CallStart { index: usize, id: Py<PyString>, name: Py<PyString> });
event!(ArgumentsDelta { index: usize, text: Py<PyString> });
event!(CallEnd { index: usize, call: Py<PyAny> });
