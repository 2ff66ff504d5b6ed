//! Throws `Interrupted` into a section whose hold is lost.
//!
//! The watchdog raises the engine's interrupt flag, and the engine calls `on_interrupt` at its next
//! jump or call. Three questions follow: is an interruption due (`Scope`), may it pass through
//! every frame down to its section (`Frame::has_clear_path_to`), and can the engine clean up after
//! a throw at this very opcode (`Frame::landing`)? If only the first holds, the watchdog is asked
//! to raise the flag again: raising it from the hook would stop the VM from advancing.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;
use std::{iter, mem, ptr, slice};

use ext_php_rs::ffi::{self, _zend_op as Op, _zend_op_array as OpArray};
use ext_php_rs::types::{ZendObject, ZendStr, Zval};
use ext_php_rs::zend::ExecuteData;
use tokio::time::Instant;

use super::engine::{self, Fatal, globals};
use super::signature::{Exit, Outcome};
use super::{coroutine, events, exceptions, ini};
use crate::lock::{Hold, LockError, Pause, Session};

/// How long clean-up code is left alone, and so how often a swallowed interruption comes again.
const RESPITE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_micros(200);
/// Each level costs C stack, as a section does.
const DEEPEST_STEP: usize = 256;

type Hook = unsafe extern "C" fn(*mut ExecuteData);

static PREVIOUS_HOOK: OnceLock<Option<Hook>> = OnceLock::new();

thread_local! {
    // Never borrowed while PHP code runs.
    static REQUEST: RefCell<Request> = const { RefCell::new(Request::new()) };
}

unsafe extern "C" {
    static zend_execute_ex: *const c_void;

    fn execute_ex(frame: *mut ExecuteData);
    fn zend_fiber_switch_blocked() -> bool;
    fn zend_observer_fiber_switch_register(handler: extern "C" fn(*mut c_void, *mut c_void));
}

struct Request {
    /// The running Fiber's, outermost first.
    scopes: Vec<Scope>,
    /// Those of the other Fibers, by the address of their context.
    parked: BTreeMap<usize, Vec<Scope>>,
    /// The session whose watchdog has this thread's flag.
    listening: Option<&'static Session>,
    has_bell: bool,
}

enum Scope {
    Section(Section),
    /// A call of `uninterruptible()`.
    Step,
}

/// A section has one of these for each of its keys.
struct Section {
    /// The frame of `synchronized()`.
    frame: Frame,
    session: &'static Session,
    hold: Arc<Hold>,
    /// When this thread first saw the loss.
    noticed: Option<Instant>,
    thrown: Option<Instant>,
}

/// An interruption whose time has come.
struct Due {
    frame: Frame,
    session: &'static Session,
    hold: Arc<Hold>,
    loss: LockError,
    spares_finally: bool,
}

pub fn start_module() {
    // SAFETY: no other thread runs during start-up, and the JIT reads the hook only after it.
    unsafe {
        PREVIOUS_HOOK.get_or_init(|| ffi::zend_interrupt_function);
        ffi::zend_interrupt_function = Some(on_interrupt);
        zend_observer_fiber_switch_register(on_fiber_switch);
    }
}

pub fn end_module() {
    // SAFETY: no other thread runs PHP during shutdown.
    unsafe { ffi::zend_interrupt_function = PREVIOUS_HOOK.get().copied().flatten() };
}

pub fn end_fiber(context: *mut c_void) {
    REQUEST.with_borrow_mut(|request| request.parked.remove(&context.addr()));
}

pub fn end_request() {
    // The flag may not outlive this thread, and the watchdog does.
    if let Some(session) = REQUEST.replace(Request::new()).listening.filter(is_own) {
        session.watchdog().set_bell(None);
    }
}

/// Has the engine call the hook soon, for a loss that this thread found by itself.
pub fn raise() {
    engine::interrupt_flag().store(true, Ordering::SeqCst);
}

/// Makes the section that `frame` is about to call interruptible, until `leave_section`.
#[inline(never)]
pub fn enter_section(frame: &mut ExecuteData, session: &'static Session, holds: &[Arc<Hold>]) {
    static WARNING: Once = Once::new();
    if !listen_to(session) {
        let warning = "under this opcache.jit, a section whose lock is lost is not interrupted \
            while it runs PHP code. Set opcache.jit to tracing, or to 1105";
        WARNING.call_once(|| engine::log(warning));
    }
    REQUEST.with_borrow_mut(|request| {
        let frame = Frame(frame);
        request.scopes.extend(holds.iter().map(|hold| {
            Scope::Section(Section {
                frame,
                session,
                hold: Arc::clone(hold),
                noticed: None,
                thrown: None,
            })
        }));
    });
}

/// Lets the session's watchdog have the hook called, and says whether it can.
pub fn listen_to(session: &'static Session) -> bool {
    REQUEST.with_borrow_mut(|request| {
        if !request.listening.is_some_and(|it| ptr::eq(it, session)) {
            request.listening = Some(session);
            // That JIT answers the flag at the head of a loop without saving its registers, so the
            // loop would go on with wrong values. `raise` is safe: the check after our call takes it.
            request.has_bell = !ini::jit_keeps_loops_in_registers();
            let flag = engine::interrupt_flag();
            let bell = Box::new(move || flag.store(true, Ordering::SeqCst));
            session
                .watchdog()
                .set_bell(request.has_bell.then_some(bell));
            // For a loss that came before the bell.
            raise();
        }
        request.has_bell
    })
}

#[inline(never)]
pub fn leave_section(frame: &mut ExecuteData) {
    let frame = Frame(frame);
    let is_it = |scope: &Scope| matches!(scope, Scope::Section(it) if it.frame == frame);
    REQUEST.with_borrow_mut(|request| {
        while let Some(index) = request.scopes.iter().rposition(is_it) {
            if matches!(request.scopes.remove(index), Scope::Section(it) if it.noticed.is_some()) {
                // Its respite may have held up the interruption of a section around it.
                raise();
            }
        }
    });
}

/// Whether an `Interrupted` is on its way to a section further out, whose hold is lost too.
pub fn is_passing_through() -> bool {
    exceptions::is_interrupted() && REQUEST.with_borrow_mut(|it| it.lost_section().is_some())
}

/// Between the slices of a wait for a lock: runs signal handlers, and interrupts the wait if due.
pub fn pause() -> Result<Pause, Fatal> {
    let pause = engine::run_signal_handlers()?;
    // The hook alone would take a wait that is the last call of its section for finished.
    let is_interrupted = pause != Pause::Stop && deliver(Site::Waiting);
    Ok(if is_interrupted { Pause::Stop } else { pause })
}

/// Runs `step` with interruptions held back. It gives None if it threw or exited.
pub fn uninterruptible(step: impl FnOnce() -> Result<Option<Zval>, Fatal>) -> Outcome<Zval> {
    begin_step()?;
    let returned = step();
    let is_step = |scope: &Scope| matches!(scope, Scope::Step);
    REQUEST.with_borrow_mut(|Request { scopes, .. }| {
        scopes.iter().rposition(is_step).map(|it| scopes.remove(it))
    });
    let result = returned?;
    if deliver(Site::Engine) {
        if let Some(result) = result {
            exceptions::note_completed_step(result);
        }
        return Err(Exit::Thrown);
    }
    result.ok_or(Exit::Thrown)
}

#[inline(never)]
fn begin_step() -> Outcome {
    // What cannot be stopped must not start under a hold that is already lost.
    if deliver(Site::Waiting) {
        return Err(Exit::Thrown);
    }
    if REQUEST.with_borrow(Request::steps) == DEEPEST_STEP {
        let message = format!("DistLock::uninterruptible() is nested {DEEPEST_STEP} deep");
        return Err(exceptions::error(&message));
    }
    REQUEST.with_borrow_mut(|request| request.scopes.push(Scope::Step));
    Ok(())
}

unsafe extern "C" fn on_interrupt(frame: *mut ExecuteData) {
    if let Some(Some(previous)) = PREVIOUS_HOOK.get() {
        // SAFETY: it is called as the engine would have called it.
        unsafe { previous(frame) };
    }
    events::write_log();
    deliver(Site::Engine);
}

extern "C" fn on_fiber_switch(from: *mut c_void, to: *mut c_void) {
    REQUEST.with_borrow_mut(|request| {
        let resumed = request.parked.remove(&to.addr()).unwrap_or_default();
        let suspended = mem::replace(&mut request.scopes, resumed);
        if !suspended.is_empty() {
            request.parked.insert(from.addr(), suspended);
        }
        if request.lost_section().is_some() {
            raise();
        }
    });
}

#[derive(PartialEq)]
enum Site {
    /// Wherever the engine calls the hook.
    Engine,
    /// In one of our methods, before it has done its work.
    Waiting,
}

/// Throws `Interrupted` if it is due and safe, and says whether it did.
#[inline(never)]
fn deliver(site: Site) -> bool {
    let Some(frame) = Frame::current() else {
        return false;
    };
    let Some(due) = REQUEST.with_borrow_mut(|request| request.due(frame)) else {
        return false;
    };
    let is_finishing =
        site == Site::Engine && !engine::has_exception() && frame.only_returns_to(due.frame);
    let is_exposed = !is_finishing && !is_cleaning_up() && !coroutine::is_running();
    let landing = (is_exposed && frame.has_clear_path_to(&due))
        .then(|| frame.landing())
        .flatten();
    let now = Instant::now();
    let Some(landing) = landing else {
        due.session.watchdog().ring_at(now + RETRY);
        return false;
    };
    REQUEST.with_borrow_mut(|request| request.lost_section().map(|it| it.thrown = Some(now)));
    due.session.watchdog().ring_at(now + RESPITE);
    let unclaimed = match landing {
        Landing::Here => None,
        Landing::AtLastCall => frame.rewind(),
    };
    exceptions::throw_interrupted(&due.hold.claim.name, &due.loss);
    // Last, because it may run a destructor.
    drop(unclaimed);
    true
}

/// A forked child must not so much as lock its parent's holds.
fn is_own(session: &&'static Session) -> bool {
    Session::current().is_some_and(|current| ptr::eq(current, *session))
}

/// Whether `exit()`, a signal handler, a listener, a tick function or a Fiber's destruction is under way.
fn is_cleaning_up() -> bool {
    const FIBER_DESTROYED: u8 = 1 << 2;
    // SAFETY: a Fiber starts with its object, and its flags are the byte after that.
    let (is_switching_blocked, fiber_flags) = unsafe {
        let fiber = (*globals()).active_fiber.cast::<ZendObject>();
        let flags = (!fiber.is_null()).then(|| *fiber.add(1).cast::<u8>());
        (zend_fiber_switch_blocked(), flags.unwrap_or(0))
    };
    is_switching_blocked || fiber_flags & FIBER_DESTROYED != 0 || engine::is_exiting()
}

impl Request {
    const fn new() -> Self {
        Self {
            scopes: Vec::new(),
            parked: BTreeMap::new(),
            listening: None,
            has_bell: false,
        }
    }

    fn steps(&self) -> usize {
        let is_step = |scope: &&Scope| matches!(scope, Scope::Step);
        self.scopes.iter().filter(is_step).count()
    }

    /// The running Fiber's sections, outermost first. None during a step.
    fn exposed_sections(&mut self) -> impl Iterator<Item = &mut Section> {
        let is_exposed = self.steps() == 0;
        self.scopes.iter_mut().filter_map(move |scope| match scope {
            Scope::Section(section) if is_exposed && is_own(&section.session) => Some(section),
            _ => None,
        })
    }

    fn lost_section(&mut self) -> Option<&mut Section> {
        self.exposed_sections()
            .find(|section| section.hold.valid_until().is_err())
    }

    fn due(&mut self, current: Frame) -> Option<Due> {
        let last_thrown = self.exposed_sections().filter_map(|it| it.thrown).max();
        // Back in its own `synchronized()`, a section has ended.
        let section = self.lost_section().filter(|it| it.frame != current)?;
        let now = Instant::now();
        let noticed = *section.noticed.get_or_insert(now);
        if let Some(next) = last_thrown.map(|it| it + RESPITE).filter(|it| *it > now) {
            section.session.watchdog().ring_at(next);
            return None;
        }
        Some(Due {
            frame: section.frame,
            session: section.session,
            hold: Arc::clone(&section.hold),
            loss: LockError::Lost(section.hold.valid_until().err()?),
            spares_finally: now < noticed + RESPITE,
        })
    }
}

/// From zend_vm_opcodes.h. The numbers are the same in every supported PHP.
mod opcode {
    pub const ROPE_INIT: u8 = 54;
    pub const ROPE_ADD: u8 = 55;
    pub const ROPE_END: u8 = 56;
    pub const END_SILENCE: u8 = 58;
    pub const DO_FCALL: u8 = 60;
    pub const RETURN: u8 = 62;
    pub const FREE: u8 = 70;
    pub const INCLUDE_OR_EVAL: u8 = 73;
    pub const FE_RESET_R: u8 = 77;
    pub const FE_FETCH_R: u8 = 78;
    pub const CATCH: u8 = 107;
    pub const RETURN_BY_REF: u8 = 111;
    pub const VERIFY_RETURN_TYPE: u8 = 124;
    pub const FE_RESET_RW: u8 = 125;
    pub const FE_FETCH_RW: u8 = 126;
    pub const FE_FREE: u8 = 127;
    pub const DO_ICALL: u8 = 129;
    pub const DO_FCALL_BY_NAME: u8 = 131;
    pub const OP_DATA: u8 = 137;
    pub const GENERATOR_CREATE: u8 = 139;
    pub const DECLARE_CLASS: u8 = 144;
    pub const DECLARE_ANON_CLASS: u8 = 146;
    pub const ADD_ARRAY_UNPACK: u8 = 147;
    pub const DISCARD_EXCEPTION: u8 = 159;
    pub const GENERATOR_RETURN: u8 = 161;
    pub const FAST_CALL: u8 = 162;
    pub const FAST_RET: u8 = 163;
    pub const SEND_UNPACK: u8 = 165;
}
use opcode::*;

const TEMPORARY: u8 = 1 << 1 | 1 << 2;
const CALLED_FROM_C: u32 = 1 << 17;
const GENERATOR: u32 = 1 << 24;

/// Internal functions, by the start of their names, that pass on what a callback throws.
const RELAYING_FUNCTIONS: &[&str] = &[
    "array_",
    "call_user_func",
    "forward_static_call",
    "iterator_",
    "preg_replace_callback",
    "uasort",
    "uksort",
    "usort",
];
/// Likewise classes, by the end of their names.
const RELAYING_CLASSES: &[&str] = &[
    "Closure",
    "DistLock",
    "DistLock\\Lease",
    "Generator",
    "Iterator",
    "ReflectionClass",
    "ReflectionFunction",
    "ReflectionMethod",
];
/// Methods that an operator or a `foreach` calls, and that may throw like any other.
const OPERATOR_METHODS: &[&str] = &[
    "__get",
    "__isset",
    "__set",
    "__toString",
    "__unset",
    "count",
    "current",
    "getIterator",
    "key",
    "next",
    "offsetExists",
    "offsetGet",
    "offsetSet",
    "offsetUnset",
    "rewind",
    "valid",
];

/// Which opcode the engine is to take for the one that threw.
enum Landing {
    Here,
    /// The call that has just returned, as PHP 8.4 does by itself. The next opcode may be one that
    /// clean-up takes for done: it would free an argument or a piece of a string that is not there.
    AtLastCall,
}

/// A frame of the running stack, with a function. One that a `Section` keeps is only compared.
#[derive(Clone, Copy, PartialEq)]
struct Frame(*mut ExecuteData);

impl Frame {
    fn current() -> Option<Self> {
        // SAFETY: a plain read of this thread's globals.
        Self::at_or_below(unsafe { (*globals()).current_execute_data })
    }

    /// Skips the placeholders that `yield from` leaves.
    fn at_or_below(mut frame: *mut ExecuteData) -> Option<Self> {
        // SAFETY: each frame of the running stack links to a live one, or to null.
        while let Some(data) = unsafe { frame.as_ref() } {
            if !data.func.is_null() {
                return Some(Self(frame));
            }
            frame = data.prev_execute_data;
        }
        None
    }

    fn data(&self) -> &ExecuteData {
        // SAFETY: the frame is running, and no PHP code runs while it is examined.
        unsafe { &*self.0 }
    }

    fn caller(self) -> Option<Self> {
        Self::at_or_below(self.data().prev_execute_data)
    }

    fn has(self, flag: u32) -> bool {
        // SAFETY: a frame keeps its flags in the type of `This`.
        unsafe { self.data().This.u1.type_info & flag != 0 }
    }

    fn function(&self) -> &ffi::_zend_function__bindgen_ty_1 {
        // SAFETY: every kind of function starts with the common fields.
        unsafe { &(*self.data().func).common }
    }

    /// Empty for the code of a file.
    fn name(&self) -> &[u8] {
        // SAFETY: a function keeps its name alive.
        unsafe { self.function().function_name.as_ref() }.map_or(&[], ZendStr::as_bytes)
    }

    fn is_named(self, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name.as_bytes())
    }

    /// None for an internal function.
    fn code(&self) -> Option<&OpArray> {
        let is_internal = u32::from(self.function().type_) == ffi::ZEND_INTERNAL_FUNCTION;
        // SAFETY: every other kind of function is an op array.
        (!is_internal).then(|| unsafe { &(*self.data().func).op_array })
    }

    /// The opcodes and the index of the current one. None while an exception unwinds the frame.
    fn position(&self) -> Option<(&[Op], usize)> {
        let code = self.code()?;
        // SAFETY: `last` is the number of opcodes.
        let ops = unsafe { array(code.opcodes, code.last as usize) };
        let offset = self.data().opline.addr().wrapping_sub(ops.as_ptr().addr());
        Some((ops, offset / size_of::<Op>())).filter(|(_, index)| *index < ops.len())
    }

    fn try_blocks(&self) -> &[ffi::_zend_try_catch_element] {
        // SAFETY: `last_try_catch` is their number.
        self.code().map_or(&[], |code| unsafe {
            array(code.try_catch_array, code.last_try_catch as usize)
        })
    }

    fn is_in_finally(self) -> bool {
        self.position().is_some_and(|(_, index)| {
            let mut blocks = self.try_blocks().iter().filter(|it| it.finally_op != 0);
            blocks.any(|it| (it.finally_op..=it.finally_end).contains(&(index as u32)))
        })
    }

    fn has_clear_path_to(self, due: &Due) -> bool {
        let stack = || iter::successors(Some(self), |frame| frame.caller());
        let is_clear = |frame: Self| {
            frame.caller().is_some_and(|it| it.relays_from(frame))
                && !(due.spares_finally && frame.is_in_finally())
        };
        !stack().any(|frame| frame.is_named("__destruct"))
            && stack().take_while(|it| *it != due.frame).all(is_clear)
    }

    /// Whether this frame is known to pass on an exception from `callee`, and to come to no harm.
    /// Autoloaders, output handlers, stream wrappers and the callbacks of C libraries are not.
    fn relays_from(self, callee: Self) -> bool {
        if self.code().is_none() {
            return self.is_relaying_function();
        }
        let opcode = self.position().map(|(ops, index)| ops[index].opcode);
        if callee.has(GENERATOR) {
            // Any other opcode is destroying it.
            return matches!(
                opcode,
                Some(FE_RESET_R | FE_FETCH_R | FE_RESET_RW | FE_FETCH_RW)
                    | Some(SEND_UNPACK | ADD_ARRAY_UNPACK)
            );
        }
        // SAFETY: the pointer is only written during start-up.
        let is_debugged = unsafe { zend_execute_ex } != execute_ex as *const c_void;
        let is_method = !callee.function().scope.is_null();
        // Named "$property::get" or "$property::set".
        let is_property_hook = callee.name().starts_with(b"$");
        !callee.has(CALLED_FROM_C)
            || is_property_hook
            // A debugger or a profiler makes every call go through C.
            || (is_debugged && (opcode == Some(DO_FCALL) || callee.name().is_empty()))
            || (is_method && OPERATOR_METHODS.iter().any(|name| callee.is_named(name)))
    }

    fn is_relaying_function(self) -> bool {
        // SAFETY: a method keeps its class alive.
        match unsafe { self.function().scope.as_ref() } {
            Some(class) => {
                let name = class.name().unwrap_or_default();
                RELAYING_CLASSES.iter().any(|end| name.ends_with(end))
            }
            None => RELAYING_FUNCTIONS
                .iter()
                .any(|start| self.name().starts_with(start.as_bytes())),
        }
    }

    /// Whether the section has nothing left to do but return, so that it may as well complete.
    fn only_returns_to(self, section: Self) -> bool {
        let (body, done) = match self.code() {
            Some(_) => (Some(self), 0),
            None => (self.caller().filter(|_| self.is_topmost()), 1),
        };
        let body = body.filter(|body| body.caller() == Some(section));
        let rest = body.as_ref().and_then(Self::position);
        rest.is_some_and(|(ops, index)| {
            let mut opcodes = ops.iter().skip(index + done).map(|op| op.opcode);
            opcodes.find(|it| *it != VERIFY_RETURN_TYPE) == Some(RETURN)
        })
    }

    /// The engine also calls the hook in the middle of an opcode or an internal function, when a
    /// callback has returned. That callback's frame is then still on the VM's stack. So true is
    /// certain; false may also mean that named or unpacked arguments have padded this frame.
    fn is_topmost(self) -> bool {
        let data = self.data();
        let last = match self.code() {
            Some(_) if !data.call.is_null() => Self(data.call),
            // A generator's frame is on the heap.
            Some(_) if self.has(GENERATOR) => return self.caller().is_some_and(Self::is_topmost),
            _ => self,
        };
        // SAFETY: a frame keeps its argument count in `This`; the other is a read of globals.
        let (arguments, top) = unsafe { (last.data().This.u2.num_args, (*globals()).vm_stack_top) };
        let variables = last.code().map_or(arguments, |code| {
            code.last_var.cast_unsigned() + arguments.saturating_sub(code.num_args)
        });
        let slots = (variables + last.function().T) as usize;
        let end = last.0.addr() + size_of::<ExecuteData>() + slots * size_of::<Zval>();
        top.addr().wrapping_sub(end) < size_of::<ExecuteData>()
    }

    fn landing(self) -> Option<Landing> {
        if self.code().is_none() {
            return (self.is_topmost() || self.is_relaying_function()).then_some(Landing::Here);
        }
        let (ops, index) = self.position()?;
        let (op, previous) = (&ops[index], ops[..index].last());
        if engine::has_exception() {
            // Taking its place now keeps the interruption out of the middle of the catch block.
            return (op.opcode == CATCH).then_some(Landing::Here);
        }
        let last_call = previous.filter(|it| is_call(it));
        let is_plain = self.data().call.is_null() && !is_delicate(op, previous);
        if is_plain && !uses_temporary(ops, index) {
            return Some(Landing::Here);
        }
        // A loop may have jumped to the start of a try block, which must then see the exception.
        let mut blocks = self.try_blocks().iter();
        if last_call.is_some() && self.is_topmost() && !blocks.any(|it| it.try_op as usize == index)
        {
            return Some(Landing::AtLastCall);
        }
        // This leaks the operands, but a loop may spend all its time in that call.
        let is_final = matches!(op.opcode, RETURN | GENERATOR_RETURN | FAST_CALL);
        (last_call.is_some() && (is_plain || is_final)).then_some(Landing::Here)
    }

    /// Steps back to the call that has just returned, and takes its result, which the engine leaks.
    fn rewind(self) -> Option<Zval> {
        // SAFETY: `landing` found the frame between that call and the next opcode, so the result
        // is written and not yet consumed. The engine reloads the position after the hook.
        unsafe {
            (*self.0).opline = (*self.0).opline.sub(1);
            let call = &*(*self.0).opline;
            (call.result_type & TEMPORARY != 0).then(|| {
                let result = self.0.byte_add(call.result.var as usize).cast::<Zval>();
                result.replace(Zval::new())
            })
        }
    }
}

fn is_call(op: &Op) -> bool {
    matches!(op.opcode, DO_FCALL | DO_ICALL..=DO_FCALL_BY_NAME)
}

/// Whether a throw in place of `op` would leave its operands to nobody.
fn uses_temporary(ops: &[Op], index: usize) -> bool {
    let op = &ops[index];
    let data = ops.get(index + 1).filter(|it| it.opcode == OP_DATA);
    let types = op.op1_type | op.op2_type | data.map_or(0, |it| it.op1_type);
    // A foreach keeps its subject, and its second operand is a target.
    types & TEMPORARY != 0 && !matches!(op.opcode, FE_FETCH_R | FE_FETCH_RW)
}

/// Whether a throw in place of `op` would free something twice, run a `finally` twice, lose an
/// exception, leave `@` in force or be fatal.
fn is_delicate(op: &Op, previous: Option<&Op>) -> bool {
    const ON_EARLY_EXIT: u32 = 1;
    let is_leaving_blocks = previous.is_some_and(|previous| match previous.opcode {
        FREE | FE_FREE => previous.extended_value & ON_EARLY_EXIT != 0,
        opcode => matches!(opcode, FAST_CALL | DISCARD_EXCEPTION),
    });
    is_leaving_blocks
        || is_call(op)
        || matches!(
            op.opcode,
            ROPE_INIT | ROPE_ADD | ROPE_END | END_SILENCE | FREE | FE_FREE
        )
        || matches!(op.opcode, CATCH | FAST_CALL | FAST_RET | DISCARD_EXCEPTION)
        || matches!(
            op.opcode,
            RETURN | RETURN_BY_REF | GENERATOR_CREATE | GENERATOR_RETURN
        )
        || matches!(
            op.opcode,
            INCLUDE_OR_EVAL | DECLARE_CLASS..=DECLARE_ANON_CLASS
        )
}

/// # Safety
///
/// Unless `length` is 0, `start` must point to that many values that outlive the slice.
unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    match length {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { slice::from_raw_parts(start, length) },
    }
}
