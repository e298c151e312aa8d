//! Most pieces yield one delta, and most callers drop it at once. Allocating that event and its
//! list costs more than parsing, so both are used again when nobody else holds them, as `zip`
//! does with its tuple. All parsers share them, which keeps each open stream small.

use std::cell::Cell;

use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyClass, ffi};

/// A list is taken out of its cell while it is worked on, since any Python code may run meanwhile.
struct Spare(Cell<Option<Py<PyList>>>);

// SAFETY: the methods need a `Python` token, and the module declares that it uses the GIL.
unsafe impl Sync for Spare {}

static EMPTY: Spare = Spare(Cell::new(None));
/// Two lists take turns, since a caller's loop variable still holds the last one's event.
static OLDER: Spare = Spare(Cell::new(None));
static NEWER: Spare = Spare(Cell::new(None));

impl Spare {
    #[inline(always)]
    fn swap<'py>(
        &self,
        py: Python<'py>,
        list: Option<Bound<'py, PyList>>,
    ) -> Option<Bound<'py, PyList>> {
        self.0.replace(list.map(Bound::unbind)).map(|list| list.into_bound(py))
    }

    #[inline(always)]
    fn take_unused<'py>(&self, py: Python<'py>, length: usize) -> Option<Bound<'py, PyList>> {
        self.swap(py, None).filter(|list| is_only_ours(list) && list.len() == length)
    }
}

#[inline(always)]
pub fn empty_list(py: Python<'_>) -> Bound<'_, PyList> {
    let list = EMPTY.take_unused(py, 0).unwrap_or_else(|| PyList::empty(py));
    EMPTY.swap(py, Some(list.clone()));
    list
}

/// A list that holds just `event`.
#[inline(always)]
pub fn list_of<T>(py: Python<'_>, event: T) -> PyResult<Bound<'_, PyList>>
where
    T: PyClass<Frozen = pyo3::pyclass::boolean_struct::True> + Sync + Into<PyClassInitializer<T>>,
{
    let list = match OLDER.take_unused(py, 1) {
        Some(list) => {
            // SAFETY: the list has one item, and keeps it alive.
            let old = unsafe { Borrowed::from_ptr(py, ffi::PyList_GET_ITEM(list.as_ptr(), 0)) };
            match old.cast_exact::<T>() {
                Ok(old) if is_only_ours(old.as_any()) => {
                    let contents = old.as_ptr().with_addr(std::ptr::from_ref(old.get()).addr());
                    // SAFETY: only our list refers to the object, and the GIL is held, so nothing
                    // can see its contents change.
                    drop(unsafe { contents.cast::<T>().replace(event) });
                }
                _ => list.set_item(0, Bound::new(py, event)?)?,
            }
            list
        }
        None => PyList::new(py, [Bound::new(py, event)?])?,
    };
    OLDER.swap(py, NEWER.swap(py, Some(list.clone())));
    Ok(list)
}

#[inline(always)]
fn is_only_ours(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) == 1 }
}
