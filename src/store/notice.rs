//! Things that an operator should know although nothing failed. PHP's thread logs them.

use std::cell::RefCell;

thread_local! {
    static NOTICES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn post(notice: String) {
    NOTICES.with_borrow_mut(|notices| notices.push(notice));
}

pub fn take_notices() -> Vec<String> {
    NOTICES.take()
}
