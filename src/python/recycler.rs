//! Most pieces yield one delta, and most callers drop it at once. Allocating that event and its
//! list costs more than parsing, so both are used again when nobody else holds them, as `zip`
//! does with its tuple.

use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyClass, ffi};

/// Two lists take turns, since a caller's loop variable still holds the last one.
#[derive(Default)]
pub struct Recycler {
    lists: [Option<Py<PyList>>; 2],
    turn: bool,
    empty: Option<Py<PyList>>,
}

impl Recycler {
    #[inline(always)]
    pub fn empty_list<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyList> {
        match self.empty.as_ref().map(|list| list.bind(py)) {
            Some(list) if is_only_ours(list) && list.is_empty() => list.clone(),
            _ => self.empty.insert(PyList::empty(py).unbind()).bind(py).clone(),
        }
    }

    /// A list that holds just `event`.
    #[inline(always)]
    pub fn list_of<'py, T>(&mut self, py: Python<'py>, event: T) -> PyResult<Bound<'py, PyList>>
    where
        T: PyClass<Frozen = pyo3::pyclass::boolean_struct::True>
            + Sync
            + Into<PyClassInitializer<T>>,
    {
        self.turn = !self.turn;
        let slot = &mut self.lists[usize::from(self.turn)];
        let Some(list) = slot
            .as_ref()
            .map(|list| list.bind(py))
            .filter(|list| is_only_ours(list) && list.len() == 1)
        else {
            let list = PyList::new(py, [Bound::new(py, event)?])?;
            *slot = Some(list.clone().unbind());
            return Ok(list);
        };
        // SAFETY: the list has one item, and keeps it alive.
        let old = unsafe { Borrowed::from_ptr(py, ffi::PyList_GET_ITEM(list.as_ptr(), 0)) };
        match old.cast_exact::<T>() {
            Ok(old) if is_only_ours(old.as_any()) => {
                let contents = old.as_ptr().with_addr(std::ptr::from_ref(old.get()).addr());
                // SAFETY: only our list refers to the object, and the GIL is held, so nothing can
                // see its contents change.
                drop(unsafe { contents.cast::<T>().replace(event) });
            }
            _ => list.set_item(0, Bound::new(py, event)?)?,
        }
        Ok(list.clone())
    }
}

#[inline(always)]
fn is_only_ours(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) == 1 }
}
