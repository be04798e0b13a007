//! Follows expressions: what each slot of a value comes from, and what is read and written on the way.

use fips_shim::wire::Stage;

use super::Flow;
use crate::shader::rewrite::builtins::{self, Builtin};
use crate::shader::rewrite::facts::{Need, Shape};
use crate::shader::rewrite::state::{Cell, EMPTY, Set};
use crate::shader::rewrite::tree::{Expr, Operator, Storage};
use crate::shader::rewrite::types::{Part, Type};
use crate::ui::text::fit;

/// In the rough operations that costs are counted in.
const READ_COST: f64 = 40.0;
/// The cell that stands for what all images hold.
const IMAGES: usize = 0;

#[derive(Clone)]
pub struct Value {
    ty: Type,
    slots: Vec<Set>,
}

impl Value {
    fn all_from(ty: Type, sources: Set) -> Self {
        Self { slots: vec![sources; ty.size()], ty }
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::all_from(Type::Unknown, EMPTY)
    }
}

struct Place {
    variable: usize,
    part: Part,
    /// What its indices come from.
    address: Set,
}

impl Flow<'_> {
    pub(super) fn sources(&mut self, expr: &Expr) -> Set {
        let value = self.value(expr);
        self.sets.all(value.slots)
    }

    fn mixed<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> Set {
        self.sets.all(values.into_iter().flat_map(|value| value.slots.iter().copied()))
    }

    /// Where the sizes differ, any slot may come from any other.
    fn resized(&mut self, value: &Value, size: usize) -> Vec<Set> {
        if value.slots.len() == size { value.slots.clone() } else { vec![self.mixed([value]); size] }
    }

    fn per_component(&mut self, ty: Type, values: &[Value]) -> Value {
        let mut result = Value::all_from(ty, EMPTY);
        for value in values {
            let slots = self.resized(value, result.slots.len());
            result.slots.iter_mut().zip(slots).for_each(|(slot, other)| *slot = self.sets.union(*slot, other));
        }
        result
    }

    fn spend(&mut self, operations: f64) {
        self.cost += self.rounds * operations;
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        self.step(|this| match expr {
            _ if expr.is_place() => this.place(expr).map(|place| this.read(&place)).unwrap_or_default(),
            Expr::Variable(_) => Value::default(),
            Expr::Literal(scalar, _) => Value::all_from(Type::Number(*scalar, 1, 1), EMPTY),
            Expr::Unary(operand) => this.value(operand),
            Expr::Binary(operator, left, right) => {
                let operands = [this.value(left), this.value(right)];
                this.operate(*operator, &operands)
            }
            Expr::Choice(condition, then, otherwise) => {
                let condition = this.sources(condition);
                let [a, b] = this.branch(condition, |this, is_true| this.value(if is_true { then } else { otherwise }));
                let ty = if a.ty == b.ty { a.ty.clone() } else { Type::widest([&a.ty, &b.ty]) };
                this.per_component(ty, &[a, b, Value::all_from(Type::BOOL, condition)])
            }
            Expr::Assign(target, operator, value) => {
                let mut value = this.value(value);
                let Some(place) = this.place(target) else { return value };
                if let Some(operator) = operator {
                    let operands = [this.read(&place), value];
                    value = this.operate(*operator, &operands);
                }
                this.write(&place, &value);
                this.per_component(place.part.ty, &[value])
            }
            Expr::Index(whole, _) | Expr::Field(whole, _) => {
                let whole = this.value(whole);
                let (part, address) = this.part(&whole.ty, expr);
                let slots: Vec<Set> = part.slots.iter().map(|&slot| whole.slots[slot]).collect();
                this.any_of(part.ty, &slots, address)
            }
            Expr::Construct(ty, arguments) => {
                let values: Vec<Value> = arguments.iter().map(|argument| this.value(argument)).collect();
                let mut slots: Vec<Set> = values.iter().flat_map(|value| value.slots.iter().copied()).collect();
                if matches!((ty, &values[..]), (Type::Number(_, _, 1), [Value { ty: Type::Number(..), .. }])) {
                    slots.truncate(ty.size());
                }
                if values.iter().any(|value| value.ty == Type::Unknown) {
                    slots = vec![this.mixed(&values)];
                }
                this.per_component(ty.clone(), &[Value { ty: Type::Unknown, slots }])
            }
            Expr::Call(at, arguments) => this.call(*at, arguments),
            Expr::Sequence(first, second) => {
                this.value(first);
                this.value(second)
            }
        })
    }

    fn operate(&mut self, operator: Operator, operands: &[Value; 2]) -> Value {
        let [left, right] = [&operands[0].ty, &operands[1].ty];
        self.spend(left.size().max(right.size()) as f64);
        let ty = match (operator, left, right) {
            (Operator::Order { .. } | Operator::Logic, ..) => Type::BOOL,
            (Operator::Multiply, &Type::Number(scalar, rows, 2..), &Type::Number(_, 2.., columns)) => {
                Type::Number(scalar, rows, columns)
            }
            (Operator::Multiply, &Type::Number(_, 2.., 1), &Type::Number(scalar, _, columns @ 2..)) => {
                Type::Number(scalar, columns, 1)
            }
            _ => return self.per_component(Type::widest([left, right]), operands),
        };
        Value::all_from(ty, self.mixed(operands))
    }

    /// The part that an index or a field picks, and what the index comes from.
    fn part(&mut self, whole: &Type, expr: &Expr) -> (Part, Set) {
        match expr {
            Expr::Field(_, name) => (whole.field(name), EMPTY),
            Expr::Index(_, index) => (whole.element(index.constant().map(|index| index as usize)), self.sources(index)),
            _ => (whole.element(None), EMPTY),
        }
    }

    /// `slots` holds one value after another, and `address` chooses.
    fn any_of(&mut self, ty: Type, slots: &[Set], address: Set) -> Value {
        let mut value = Value::all_from(ty, address);
        for (slot, &sources) in (0..value.slots.len()).cycle().zip(slots) {
            value.slots[slot] = self.sets.union(value.slots[slot], sources);
        }
        value
    }

    fn whole(&self, variable: usize) -> Place {
        let ty = self.tree.variables[variable].ty.clone();
        Place { variable, part: Part { slots: (0..ty.size()).collect(), ty, is_exact: true }, address: EMPTY }
    }

    fn place(&mut self, expr: &Expr) -> Option<Place> {
        match expr {
            Expr::Variable(variable) => Some(self.whole(*variable)),
            Expr::Index(whole, _) | Expr::Field(whole, _) => {
                let Place { variable, part: outer, address } = self.place(whole)?;
                let (inner, index) = self.part(&outer.ty, expr);
                let slots =
                    outer.slots.chunks(outer.ty.size()).flat_map(|one| inner.slots.iter().map(|&slot| one[slot]));
                let part = Part { slots: slots.collect(), ty: inner.ty, is_exact: outer.is_exact && inner.is_exact };
                Some(Place { variable, part, address: self.sets.union(address, index) })
            }
            _ => None,
        }
    }

    fn read(&mut self, place: &Place) -> Value {
        let mut slots = Vec::new();
        if self.tree.variables[place.variable].storage != Storage::Uniform {
            for &slot in &place.part.slots {
                let cell = self.state.cells[self.starts[place.variable] + slot];
                slots.push(cell.sources);
                for visit in self.visits.iter().filter(|visit| visit.is_first && cell.oldest < visit.time) {
                    self.facts
                        .regions
                        .entry(visit.at)
                        .and_modify(|region| _ = region.reads.insert((place.variable, slot)));
                }
            }
        }
        self.any_of(place.part.ty.clone(), &slots, place.address)
    }

    /// Gives a variable a new life, with or without a value.
    pub(super) fn set(&mut self, variable: usize, value: Option<&Value>) {
        let place = self.whole(variable);
        match value {
            Some(value) => self.write(&place, value),
            None => self.state.cells[self.starts[variable]..][..place.part.slots.len()].fill(Cell::UNSET),
        }
    }

    fn write(&mut self, place: &Place, value: &Value) {
        let (variable, time) = (&self.tree.variables[place.variable], self.tick());
        let written = self.mixed([value]);
        let all = self.sets.union(written, place.address);
        match variable.storage {
            Storage::Uniform => return,
            Storage::Output => {
                let control = self.control(0, self.exits.len());
                let known = self.outputs.entry(place.variable).or_default();
                *known = self.sets.all([*known, all, control]);
            }
            Storage::Fixed if variable.name.starts_with("gl_FragDepth") => {
                self.facts.effects.writes_depth = true;
                self.keep(Need::Depth, all);
            }
            Storage::Fixed => self.keep(Need::Coverage, all),
            Storage::Shared | Storage::Buffer => {
                self.facts.effects.stores_buffers |= variable.storage == Storage::Buffer;
                self.store(place.address, written);
            }
            Storage::Local | Storage::Global | Storage::Input => {}
        }
        // Other invocations write to memory too.
        let replaces = place.part.is_exact && !matches!(variable.storage, Storage::Shared | Storage::Buffer);
        let slots = self.resized(value, place.part.ty.size());
        for (&slot, &sources) in place.part.slots.iter().zip(slots.iter().cycle()) {
            let new = Cell { sources: self.sets.union(sources, place.address), oldest: time, newest: time };
            let cell = &mut self.state.cells[self.starts[place.variable] + slot];
            *cell = if replaces { new } else { cell.or(new, &mut self.sets) };
            for visit in &self.visits {
                self.facts
                    .regions
                    .entry(visit.at)
                    .and_modify(|region| _ = region.writes.insert((place.variable, slot)));
            }
        }
        self.sets.work += 4 * place.part.slots.len() * self.visits.len();
    }

    /// Storing is all that a compute shader does, so there the values may change.
    fn store(&mut self, address: Set, value: Set) {
        self.stored = self.sets.union(self.stored, value);
        let kept = if self.stage == Stage::Compute { address } else { self.sets.union(address, value) };
        self.keep(Need::Store, kept);
    }

    fn store_in_image(&mut self, address: Set, value: Set) {
        self.facts.effects.stores_images = true;
        self.store(address, value);
        let held = &mut self.state.cells[IMAGES].sources;
        *held = self.sets.union(*held, value);
    }

    fn call(&mut self, at: usize, arguments: &[Expr]) -> Value {
        let (mut places, mut values) = (Vec::new(), Vec::new());
        for argument in arguments {
            let place = argument.is_place().then(|| self.place(argument)).flatten();
            // A place is read only once it is known not to be for an `out`.
            values.push(match &place {
                Some(place) => Value::all_from(place.part.ty.clone(), EMPTY),
                None => self.value(argument),
            });
            places.push(place);
        }
        let name = &self.tokens[at].text;
        let conversions = |&index: &usize| {
            let parameters = Some(&self.tree.functions[index].parameters).filter(|all| all.len() == values.len())?;
            let each = parameters.iter().zip(&values).map(|(parameter, value)| {
                let ty = &self.tree.variables[parameter.variable].ty;
                if parameter.is_in { value.ty.conversions(ty) } else { ty.conversions(&value.ty) }
            });
            Some((each.sum::<Option<usize>>()?, index))
        };
        let fits: Vec<(usize, usize)> =
            self.overloads.get(&**name).into_iter().flatten().filter_map(conversions).collect();
        let Some(&(fewest, _)) = fits.iter().min() else {
            if self.tree.prototypes.contains(name) {
                self.fault = Some(format!("{}() is defined in another shader", fit(name, 60)));
            }
            return self.builtin(at, &places, values);
        };
        let best: Vec<usize> = fits.iter().filter(|fit| fit.0 == fewest).map(|fit| fit.1).collect();
        self.call_any(&best, &places, &values)
    }

    /// There are several only where an argument's type is not known.
    fn call_any(&mut self, overloads: &[usize], places: &[Option<Place>], values: &[Value]) -> Value {
        let &[index] = overloads else {
            let (first, second) = overloads.split_at(overloads.len() / 2);
            let both = self
                .branch(EMPTY, |this, is_first| this.call_any(if is_first { first } else { second }, places, values));
            let ty = if both[0].ty == both[1].ty { both[0].ty.clone() } else { Type::Unknown };
            return self.per_component(ty, &both);
        };
        let function = &self.tree.functions[index];
        for ((parameter, place), value) in function.parameters.iter().zip(places).zip(values) {
            let value = parameter.is_in.then(|| place.as_ref().map_or_else(|| value.clone(), |place| self.read(place)));
            self.set(parameter.variable, value.as_ref());
        }
        function.result.into_iter().for_each(|result| self.set(result, None));
        self.function(index);
        for (parameter, place) in function.parameters.iter().zip(places).filter(|(parameter, _)| parameter.is_out) {
            let value = self.read(&self.whole(parameter.variable));
            place.iter().for_each(|place| self.write(place, &value));
        }
        function.result.map(|result| self.read(&self.whole(result))).unwrap_or_default()
    }

    fn builtin(&mut self, at: usize, places: &[Option<Place>], mut values: Vec<Value>) -> Value {
        let builtin =
            builtins::function(&self.tokens[at].text, &values.iter().map(|value| &value.ty).collect::<Vec<_>>());
        let inputs = if let Builtin::Writes(first) = builtin { first } else { usize::MAX };
        for (value, place) in values.iter_mut().zip(places).take(inputs) {
            place.iter().for_each(|place| *value = self.read(place));
        }
        let all = self.mixed(&values);
        match builtin {
            Builtin::PerComponent(cost) => {
                let ty = Type::widest(values.iter().map(|value| &value.ty));
                self.spend(cost * ty.size() as f64);
                return self.per_component(ty, &values);
            }
            Builtin::Mixing(ty, cost) => {
                self.spend(cost);
                return Value::all_from(ty, all);
            }
            Builtin::Read(ty) => {
                let own = self.enter(at, Shape::Texture(ty.clone()));
                self.spend(READ_COST);
                self.leave(own);
                let held = if self.tokens[at].text == "imageLoad" { self.state.cells[IMAGES].sources } else { EMPTY };
                return Value::all_from(ty, self.sets.all([all, own, held]));
            }
            Builtin::Writes(first) => {
                places
                    .iter()
                    .skip(first)
                    .flatten()
                    .for_each(|place| self.write(place, &Value::all_from(Type::Unknown, all)));
            }
            Builtin::ImageStore => {
                let stored = values.pop();
                let (address, stored) = (self.mixed(&values), self.mixed(&stored));
                self.store_in_image(address, stored);
            }
            Builtin::Atomic => {
                // What one adds to a counter is the address of the next.
                self.keep(Need::Store, all);
                let is_shared = |place: &Place| self.tree.variables[place.variable].storage == Storage::Shared;
                self.facts.effects.stores_buffers |= !places.first().and_then(Option::as_ref).is_some_and(is_shared);
                return Value::all_from(Type::Unknown, self.sets.union(all, self.state.cells[IMAGES].sources));
            }
            Builtin::Ordered if self.stage == Stage::Geometry => self.keep(Need::Coverage, all),
            Builtin::Ordered => self.keep(Need::Barrier, all),
        }
        Value::all_from(Type::Unknown, all)
    }
}
