//! Keeps a thread's clients, and so their connections, from one request to the next.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::{Dsn, Store};

const CAPACITY: usize = 16;

/// The most recently used few of something.
pub struct Recent<T>(RefCell<Vec<T>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Recent<T> {
    pub fn find_or_make<E>(
        &self,
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let mut items = self.0.borrow_mut();
        if let Some(index) = items.iter().position(matches) {
            items[..=index].rotate_right(1);
        } else {
            items.insert(0, make()?);
            items.truncate(CAPACITY);
        }
        Ok(items[0].clone())
    }
}

#[derive(Default)]
pub struct Pool(Recent<(Arc<Dsn>, Rc<dyn Store>)>);

impl Pool {
    /// Does no I/O: a client connects on its first request.
    pub fn get(&self, dsn: &Arc<Dsn>) -> Rc<dyn Store> {
        let Ok((_, store)) = self.0.find_or_make(
            |(known, _)| Arc::ptr_eq(known, dsn) || known.has_source_of(dsn),
            || Ok::<_, !>((Arc::clone(dsn), dsn.open())),
        );
        store
    }
}
