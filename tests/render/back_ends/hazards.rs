//! Valid WGSL that some back ends refuse or get wrong.

use naga::{
    AddressSpace, Binding, Block, BuiltIn, Expression, Function, Handle, Module, SampleLevel,
    ShaderStage, Statement, SwizzleComponent, TypeInner,
    valid::{FunctionInfo, ModuleInfo},
};

/// naga_oil ends an imported name with this and its module's path in base 32.
const IMPORTED: &str = "X_naga_oil_mod_X";
/// "bevy_shadecraft" in base 32.
const OURS: &str = "MJSXM6K7ONUGCZDFMNZGCZTU";

/// What has happened before a statement, or may have.
#[derive(Default)]
struct State {
    is_fragment: bool,
    /// For each argument of the function, whether it is the fragment's position.
    positions: Vec<bool>,
    has_discarded: bool,
    is_in_loop: bool,
}

struct Search<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    found: Vec<String>,
}

/// Those in our own functions. Bevy's are followed only for their `discard`.
pub fn hazards(module: &Module, info: &ModuleInfo) -> Vec<String> {
    let mut search = Search {
        module,
        info,
        found: Vec::new(),
    };
    for (index, entry) in module.entry_points.iter().enumerate() {
        let (function, types) = (&entry.function, info.get_entry_point(index));
        let arguments = function.arguments.iter();
        let mut state = State {
            is_fragment: entry.stage == ShaderStage::Fragment,
            positions: arguments
                .map(|argument| is_position(&argument.binding))
                .collect(),
            ..State::default()
        };
        search.block(&function.body, function, types, &mut state);
    }
    search.found
}

impl Search<'_> {
    fn block(
        &mut self,
        block: &Block,
        function: &Function,
        types: &FunctionInfo,
        state: &mut State,
    ) {
        for statement in block {
            if let Statement::Emit(range) = statement {
                // On DirectX 12 that is w, where WGSL says 1 / w.
                let is_read = |at| self.is_w_of_position(at, function, types, state);
                let is_found = state.is_fragment && range.clone().any(is_read);
                self.report(is_found, "a read of the position's w", function);
            }
            match statement {
                Statement::Kill => state.has_discarded = true,
                Statement::Emit(range)
                    if range
                        .clone()
                        .any(|at| takes_derivatives(&function.expressions[at])) =>
                {
                    // SPIR-V's `OpKill` and Metal's `discard_fragment` may end a pixel at once.
                    self.report(
                        state.has_discarded,
                        "a derivative after a discard",
                        function,
                    );
                    // FXC must unroll such a loop, and fails where it cannot.
                    self.report(state.is_in_loop, "a derivative in a loop", function);
                }
                Statement::Store { pointer, .. } => {
                    // FXC's error X3500.
                    let is_refused = self.picks_part_at_run_time(*pointer, function, types);
                    self.report(
                        is_refused,
                        "a store to a vector or matrix at a varying index",
                        function,
                    );
                }
                Statement::Call {
                    function: callee,
                    arguments,
                    ..
                } => {
                    let is_given = |&at| self.is_position(at, function, types, state);
                    let given = arguments.iter().map(is_given).collect();
                    let callers = std::mem::replace(&mut state.positions, given);
                    let (callee, types) = (&self.module.functions[*callee], &self.info[*callee]);
                    self.block(&callee.body, callee, types, state);
                    state.positions = callers;
                }
                Statement::Block(inner) => self.block(inner, function, types, state),
                Statement::If { accept, reject, .. } => {
                    self.block(accept, function, types, state);
                    self.block(reject, function, types, state);
                }
                Statement::Switch { cases, .. } => {
                    cases
                        .iter()
                        .for_each(|case| self.block(&case.body, function, types, state));
                }
                Statement::Loop {
                    body, continuing, ..
                } => {
                    let was_in_loop = std::mem::replace(&mut state.is_in_loop, true);
                    self.block(body, function, types, state);
                    self.block(continuing, function, types, state);
                    state.is_in_loop = was_in_loop;
                }
                _ => {}
            }
        }
    }

    fn is_w_of_position(
        &self,
        at: Handle<Expression>,
        function: &Function,
        types: &FunctionInfo,
        state: &State,
    ) -> bool {
        let vector = match function.expressions[at] {
            Expression::AccessIndex { base, index: 3 } => base,
            Expression::Swizzle {
                size,
                vector,
                pattern,
            } if pattern[..size as usize].contains(&SwizzleComponent::W) => vector,
            _ => return false,
        };
        self.is_position(vector, function, types, state)
    }

    fn is_position(
        &self,
        at: Handle<Expression>,
        function: &Function,
        types: &FunctionInfo,
        state: &State,
    ) -> bool {
        match function.expressions[at] {
            Expression::FunctionArgument(index) => state.positions[index as usize],
            Expression::AccessIndex { base, index } => match types[base]
                .ty
                .inner_with(&self.module.types)
            {
                TypeInner::Struct { members, .. } => is_position(&members[index as usize].binding),
                _ => false,
            },
            _ => false,
        }
    }

    fn picks_part_at_run_time(
        &self,
        pointer: Handle<Expression>,
        function: &Function,
        types: &FunctionInfo,
    ) -> bool {
        let base = match function.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => base,
            _ => return false,
        };
        let base_type = types[base].ty.inner_with(&self.module.types);
        let pointee = base_type.pointer_base_type().unwrap();
        let is_register = matches!(
            pointee.inner_with(&self.module.types),
            TypeInner::Vector { .. } | TypeInner::Matrix { .. }
        ) && !matches!(
            base_type.pointer_space(),
            Some(AddressSpace::Storage { .. })
        );
        (is_register && matches!(function.expressions[pointer], Expression::Access { .. }))
            || self.picks_part_at_run_time(base, function, types)
    }

    fn report(&mut self, is_found: bool, hazard: &str, function: &Function) {
        let name = function.name.as_deref().unwrap_or_default();
        let (name, module) = name.split_once(IMPORTED).unwrap_or((name, OURS));
        if is_found && module.starts_with(OURS) {
            self.found.push(format!("{hazard} in {name}"));
        }
    }
}

fn is_position(binding: &Option<Binding>) -> bool {
    matches!(binding, Some(Binding::BuiltIn(BuiltIn::Position { .. })))
}

fn takes_derivatives(expression: &Expression) -> bool {
    matches!(
        expression,
        Expression::Derivative { .. }
            | Expression::ImageSample {
                level: SampleLevel::Auto | SampleLevel::Bias(_),
                ..
            }
    )
}

#[test]
fn each_hazard_is_found_and_its_harmless_twin_is_not() {
    let cases = [
        (
            "var v = at; v[u32(at.x)] = 1.0;",
            "var v = at; v[1] = at[u32(at.x)];",
        ),
        (
            "var m: array<mat2x2<f32>, 2>; m[0][u32(at.x)].y = 1.0;",
            "var m: array<vec2<f32>, 2>; m[u32(at.x)].y = 1.0;",
        ),
        (
            "cut(at.x); let d = dpdx(at);",
            "let d = dpdx(at); cut(at.x);",
        ),
        (
            "loop { let d = fwidth(at); break; }",
            "loop { break; } let d = fwidth(at);",
        ),
        ("let w = last(at);", "let w = last(at.xyzz);"),
    ];
    let count = |body: &str| {
        let source = format!(
            "fn cut(x: f32) {{ if x < 1.0 {{ discard; }} }}
             fn last(v: vec4<f32>) -> f32 {{ return v.w; }}
             @fragment fn main(@builtin(position) at: vec4<f32>) {{ {body} }}"
        );
        let module = naga::front::wgsl::parse_str(&source).unwrap();
        let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
        hazards(&module, &validator.validate(&module).unwrap()).len()
    };
    for (bad, good) in cases {
        assert_eq!((count(bad), count(good)), (1, 0), "{bad}");
    }
}
