//! Makes a [`Tree`] of what `glsl-lang` parsed.

use std::collections::HashMap;

use fips_shim::wire::Stage;
use glsl_lang::ast::{self, ExprData, Node, NodeContent, StatementData, StorageQualifierData as Qualifier};

use super::builtins;
use super::constants::{binary, choice, literal, number, truth};
use super::syntax::Syntax;
use super::tokens::Token;
use super::tree::{Expr, Function, Loop, Operator, Parameter, Statement, Storage, Tree, Variable};
use super::types::{Scalar, Type};

/// Of statements and expressions. A sum counts one for each of its terms.
const MAX_DEPTH: usize = 2_000;
const MAX_STRUCT_SLOTS: usize = 4_096;

type Result<T> = std::result::Result<T, String>;

pub fn lower(tokens: &[Token], stage: Stage) -> Result<Tree> {
    let syntax = Syntax::of(tokens)?;
    let scopes = vec![Scope::default()];
    let mut lowering = Lowering { syntax: &syntax, tokens, stage, scopes, tree: Tree::default(), depth: 0 };
    for item in &syntax.unit.0 {
        match &**item {
            ast::ExternalDeclarationData::FunctionDefinition(function) => lowering.function(function)?,
            ast::ExternalDeclarationData::Declaration(declaration) => {
                let declared = lowering.declaration(declaration)?;
                lowering.tree.start.extend(declared);
            }
            ast::ExternalDeclarationData::Preprocessor(_) => {}
        }
    }
    Ok(lowering.tree)
}

#[derive(Default)]
struct Scope<'a> {
    variables: HashMap<&'a str, usize>,
    types: HashMap<&'a str, Type>,
}

struct Lowering<'a> {
    syntax: &'a Syntax,
    tokens: &'a [Token],
    stage: Stage,
    scopes: Vec<Scope<'a>>,
    tree: Tree,
    depth: usize,
}

fn has(qualifier: Option<&ast::TypeQualifier>, wanted: &Qualifier) -> bool {
    let mut all = qualifier.iter().flat_map(|qualifier| &qualifier.qualifiers);
    all.any(|one| matches!(&**one, ast::TypeQualifierSpecData::Storage(storage) if **storage == *wanted))
}

impl<'a> Lowering<'a> {
    fn text<T: NodeContent>(&self, node: &Node<T>) -> &'a str {
        self.tokens.get(self.syntax.tokens(node).start).map_or("", |token| &token.text)
    }

    fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let lowered = if self.depth > MAX_DEPTH { Err("its code is nested too deeply".into()) } else { lower(self) };
        self.depth -= 1;
        lowered
    }

    /// `end` is where the scope's names stop being visible.
    fn scoped<T>(&mut self, end: usize, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope::default());
        let lowered = self.deeper(lower);
        for variable in self.scopes.pop().into_iter().flat_map(|scope| scope.variables.into_values()) {
            self.tree.variables[variable].scope.end = end;
        }
        lowered
    }

    fn add(&mut self, name: &str, ty: Type, storage: Storage, scope: std::ops::Range<usize>) -> usize {
        let ty =
            if matches!(storage, Storage::Uniform | Storage::Shared | Storage::Buffer) { ty.collapsed() } else { ty };
        self.tree.variables.push(Variable { name: name.into(), link: name.into(), ty, storage, scope, constant: None });
        self.tree.variables.len() - 1
    }

    fn declare(&mut self, name: &ast::Identifier, ty: Type, storage: Storage) -> usize {
        let (text, depth) = (self.text(name), self.scopes.len() - 1);
        // A built-in variable stays what it is when it is declared again.
        if text.starts_with("gl_") {
            return self.resolve(text);
        }
        let variable = self.add(text, ty, storage, self.syntax.tokens(name).start..usize::MAX);
        self.scopes[depth].variables.insert(text, variable);
        variable
    }

    fn resolve(&mut self, name: &'a str) -> usize {
        self.scopes.iter().rev().find_map(|scope| scope.variables.get(name).copied()).unwrap_or_else(|| {
            let (storage, ty) = builtins::variable(name, self.stage);
            let variable = self.add(name, ty, storage, 0..usize::MAX);
            self.scopes[0].variables.insert(name, variable);
            variable
        })
    }

    fn storage(&self, qualifier: Option<&ast::TypeQualifier>) -> Storage {
        let has = |wanted: Qualifier| has(qualifier, &wanted);
        match () {
            () if self.scopes.len() > 1 => Storage::Local,
            () if has(Qualifier::Uniform) || has(Qualifier::Const) => Storage::Uniform,
            () if has(Qualifier::Buffer) => Storage::Buffer,
            () if has(Qualifier::Shared) => Storage::Shared,
            () if has(Qualifier::Out) || has(Qualifier::InOut) => Storage::Output,
            () if has(Qualifier::In) || has(Qualifier::Attribute) => Storage::Input,
            () if has(Qualifier::Varying) && self.stage == Stage::Fragment => Storage::Input,
            () if has(Qualifier::Varying) => Storage::Output,
            () => Storage::Global,
        }
    }

    fn ty(&mut self, specifier: &ast::TypeSpecifier) -> Result<Type> {
        let ty = if let ast::TypeSpecifierNonArrayData::Struct(found) = &*specifier.ty {
            let ty = self.structure(&found.fields)?;
            if let Some(name) = &found.name {
                let (name, depth) = (self.text(name), self.scopes.len() - 1);
                self.scopes[depth].types.insert(name, ty.clone());
            }
            ty
        } else {
            let name = self.text(&specifier.ty);
            let declared = self.scopes.iter().rev().find_map(|scope| scope.types.get(name).cloned());
            declared.or_else(|| Type::named(name)).unwrap_or(Type::Unknown)
        };
        self.arrayed(ty, specifier.array_specifier.as_ref())
    }

    fn structure(&mut self, fields: &[ast::StructFieldSpecifier]) -> Result<Type> {
        let mut all = Vec::new();
        for field in fields {
            let ty = self.deeper(|this| this.ty(&field.ty))?;
            for name in &field.identifiers {
                all.push((self.text(&name.ident).to_owned(), self.arrayed(ty.clone(), name.array_spec.as_ref())?));
            }
        }
        let ty = Type::structure(all);
        if ty.size() > MAX_STRUCT_SLOTS { Err("one of its structs is too large".into()) } else { Ok(ty) }
    }

    fn arrayed(&mut self, mut ty: Type, sizes: Option<&ast::ArraySpecifier>) -> Result<Type> {
        for size in sizes.iter().flat_map(|sizes| sizes.dimensions.iter().rev()) {
            ty = ty.array(match &**size {
                ast::ArraySpecifierDimensionData::ExplicitlySized(size) => {
                    self.expr(size)?.constant().map(|n| n as usize)
                }
                ast::ArraySpecifierDimensionData::Unsized => None,
            });
        }
        Ok(ty)
    }

    fn declaration(&mut self, declaration: &ast::Declaration) -> Result<Vec<Statement>> {
        let mut declared = Vec::new();
        match &**declaration {
            ast::DeclarationData::FunctionPrototype(found) => self.tree.prototypes.push(self.text(&found.name).into()),
            ast::DeclarationData::Block(block) => self.block(block)?,
            ast::DeclarationData::InitDeclaratorList(list) => {
                let (head, qualifier) = (&list.head, list.head.ty.qualifier.as_ref());
                let (element, storage) = (self.ty(&head.ty.ty)?, self.storage(qualifier));
                let first = head.name.iter().map(|name| (name, &head.array_specifier, &head.initializer));
                let others =
                    list.tail.iter().map(|other| (&other.ident.ident, &other.ident.array_spec, &other.initializer));
                for (name, sizes, initializer) in first.chain(others) {
                    let value = initializer.as_ref().map(|value| self.initializer(value)).transpose()?;
                    let ty = match (self.arrayed(element.clone(), sizes.as_ref())?, &value) {
                        (Type::Array(_, None), Some(Expr::Construct(sized @ Type::Array(..), _))) => sized.clone(),
                        (ty, _) => ty,
                    };
                    let constant = match (&ty, value.as_ref().and_then(Expr::constant)) {
                        (&Type::Number(scalar, 1, 1), Some(value)) => Some((scalar, value)),
                        _ => None,
                    };
                    let variable = self.declare(name, ty, storage);
                    self.tree.variables[variable].constant = constant.filter(|_| has(qualifier, &Qualifier::Const));
                    if matches!(storage, Storage::Local | Storage::Global) {
                        declared.push(Statement::Declare(variable, value));
                    }
                }
            }
            _ => {}
        }
        Ok(declared)
    }

    fn block(&mut self, block: &ast::Block) -> Result<()> {
        let storage = self.storage(Some(&block.qualifier));
        let whole = self.structure(&block.fields)?;
        let mut declared = Vec::new();
        if let Some(instance) = &block.identifier {
            let ty = self.arrayed(whole, instance.array_spec.as_ref())?;
            declared.push(self.declare(&instance.ident, ty, storage));
        } else {
            for name in block.fields.iter().flat_map(|field| &field.identifiers) {
                declared.push(self.declare(&name.ident, whole.field(self.text(&name.ident)).ty, storage));
            }
        }
        let link = self.text(&block.name);
        declared.into_iter().for_each(|variable| self.tree.variables[variable].link = link.into());
        Ok(())
    }

    fn initializer(&mut self, initializer: &ast::Initializer) -> Result<Expr> {
        match &**initializer {
            ast::InitializerData::Simple(value) => self.expr(value),
            ast::InitializerData::List(list) => self.deeper(|this| {
                Ok(Expr::Construct(Type::Unknown, list.iter().map(|one| this.initializer(one)).collect::<Result<_>>()?))
            }),
        }
    }

    fn function(&mut self, function: &ast::FunctionDefinition) -> Result<()> {
        let (prototype, tokens) = (&function.prototype, self.syntax.tokens(function));
        let result = self.ty(&prototype.ty.ty)?;
        let result = (result != Type::Unknown).then(|| self.add("fips_result", result, Storage::Local, 0..0));
        let mut parameters = Vec::new();
        let body = self.scoped(tokens.end, |this| {
            for parameter in &prototype.parameters {
                let (qualifier, variable) = match &**parameter {
                    ast::FunctionParameterDeclarationData::Named(qualifier, named) => {
                        let ty = this.ty(&named.ty)?;
                        let ty = this.arrayed(ty, named.ident.array_spec.as_ref())?;
                        (qualifier, this.declare(&named.ident.ident, ty, Storage::Local))
                    }
                    ast::FunctionParameterDeclarationData::Unnamed(qualifier, ty) => match this.ty(ty)? {
                        Type::Unknown => continue,
                        ty => (qualifier, this.add("", ty, Storage::Local, 0..0)),
                    },
                };
                let [is_in, is_out, is_both] =
                    [Qualifier::In, Qualifier::Out, Qualifier::InOut].map(|wanted| has(qualifier.as_ref(), &wanted));
                parameters.push(Parameter { variable, is_in: is_in || !is_out, is_out: is_out || is_both });
            }
            this.scoped(tokens.end, |this| this.statements(&function.statement.statement_list))
        })?;
        let (name_at, body_tokens) =
            (self.syntax.tokens(&prototype.name).start, self.syntax.tokens(&function.statement));
        self.tree.functions.push(Function { name_at, tokens, body_tokens, result, parameters, body });
        Ok(())
    }

    fn statements(&mut self, list: &[ast::Statement]) -> Result<Vec<Statement>> {
        let mut all = Vec::new();
        for statement in list {
            all.extend(self.statement(statement)?);
        }
        Ok(all)
    }

    fn arm(&mut self, arm: &ast::Statement) -> Result<Vec<Statement>> {
        self.scoped(self.syntax.tokens(arm).end, |this| this.statement(arm))
    }

    fn statement(&mut self, statement: &ast::Statement) -> Result<Vec<Statement>> {
        let end = self.syntax.tokens(statement).end;
        Ok(vec![match &**statement {
            StatementData::Declaration(declaration) => return self.declaration(declaration),
            StatementData::Compound(inner) => return self.scoped(end, |this| this.statements(&inner.statement_list)),
            StatementData::Iteration(found) => return self.scoped(end, |this| this.iteration(found)),
            StatementData::Expression(found) => match &found.content.0 {
                Some(expr) => Statement::Do(self.expr(expr)?),
                None => return Ok(Vec::new()),
            },
            StatementData::Selection(selection) => {
                let (then, otherwise) = match &*selection.rest {
                    ast::SelectionRestStatementData::Statement(then) => (self.arm(then)?, Vec::new()),
                    ast::SelectionRestStatementData::Else(then, otherwise) => (self.arm(then)?, self.arm(otherwise)?),
                };
                let condition = self.expr(&selection.cond)?;
                match condition.constant() {
                    Some(value) => return Ok(if value == 0.0 { otherwise } else { then }),
                    None => Statement::If(condition, then, otherwise),
                }
            }
            StatementData::Switch(switch) => {
                Statement::Switch(self.expr(&switch.head)?, self.scoped(end, |this| this.statements(&switch.body))?)
            }
            StatementData::CaseLabel(_) => Statement::Label,
            StatementData::Jump(jump) => match &**jump {
                ast::JumpStatementData::Continue => Statement::Continue,
                ast::JumpStatementData::Break => Statement::Break,
                ast::JumpStatementData::Discard => Statement::Discard,
                ast::JumpStatementData::Return(value) => Statement::Return(self.optional(value.as_deref())?),
            },
        }])
    }

    fn iteration(&mut self, iteration: &ast::IterationStatement) -> Result<Vec<Statement>> {
        let (mut start, mut step, mut tests_first) = (Vec::new(), None, true);
        let (condition, body) = match &**iteration {
            ast::IterationStatementData::While(condition, body) => (Some(self.condition(condition)?), body),
            ast::IterationStatementData::DoWhile(body, condition) => {
                tests_first = false;
                (Some(self.expr(condition)?), body)
            }
            ast::IterationStatementData::For(first, rest, body) => {
                start = match &**first {
                    ast::ForInitStatementData::Declaration(declaration) => self.declaration(declaration)?,
                    ast::ForInitStatementData::Expression(expr) => {
                        self.optional(expr.as_ref())?.map(Statement::Do).into_iter().collect()
                    }
                };
                let condition = rest.condition.as_ref().map(|condition| self.condition(condition)).transpose()?;
                step = self.optional(rest.post_expr.as_deref())?;
                (condition, body)
            }
        };
        let constant = condition.as_ref().and_then(Expr::constant);
        let condition = condition.filter(|_| constant != Some(1.0));
        let found =
            Loop { tokens: self.syntax.tokens(iteration), start, condition, tests_first, step, body: self.arm(body)? };
        let never_runs = tests_first && constant == Some(0.0) || found.rounds() == Some(0.0);
        Ok(if never_runs { found.start } else { vec![Statement::Loop(found.into())] })
    }

    fn condition(&mut self, condition: &ast::Condition) -> Result<Expr> {
        match &**condition {
            ast::ConditionData::Expr(expr) => self.expr(expr),
            ast::ConditionData::Assignment(_, name, value) => {
                let value = self.initializer(value)?;
                Ok(Expr::Assign(
                    Expr::Variable(self.declare(name, Type::BOOL, Storage::Local)).into(),
                    None,
                    value.into(),
                ))
            }
        }
    }

    fn optional(&mut self, expr: Option<&ast::Expr>) -> Result<Option<Expr>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let step = |target: Expr| Expr::Assign(target.into(), Some(Operator::Arithmetic), number("1").into());
        self.deeper(|this| {
            Ok(match &**expr {
                ExprData::Variable(name) => {
                    let variable = this.resolve(this.text(name));
                    let constant = this.tree.variables[variable].constant;
                    constant.map_or(Expr::Variable(variable), |(scalar, value)| literal(scalar, value))
                }
                ExprData::BoolConst(value) => truth(*value),
                ExprData::IntConst(_) | ExprData::UIntConst(_) | ExprData::FloatConst(_) | ExprData::DoubleConst(_) => {
                    number(this.text(expr))
                }
                ExprData::Unary(operator, operand) => match (&**operator, this.expr(operand)?) {
                    (ast::UnaryOpData::Inc | ast::UnaryOpData::Dec, target) => step(target),
                    (ast::UnaryOpData::Minus, Expr::Literal(scalar, value)) => literal(scalar, -value),
                    (ast::UnaryOpData::Not, Expr::Literal(_, value)) => truth(value == 0.0),
                    (_, operand) => Expr::Unary(operand.into()),
                },
                ExprData::PostInc(target) | ExprData::PostDec(target) => step(this.expr(target)?),
                ExprData::Binary(operator, left, right) => binary(operator, this.expr(left)?, this.expr(right)?),
                ExprData::Ternary(test, then, other) => choice(this.expr(test)?, this.expr(then)?, this.expr(other)?),
                ExprData::Assignment(target, operator, value) => {
                    let operator = match **operator {
                        ast::AssignmentOpData::Equal => None,
                        ast::AssignmentOpData::Mult => Some(Operator::Multiply),
                        _ => Some(Operator::Arithmetic),
                    };
                    Expr::Assign(this.expr(target)?.into(), operator, this.expr(value)?.into())
                }
                ExprData::Bracket(whole, index) => Expr::Index(this.expr(whole)?.into(), this.expr(index)?.into()),
                ExprData::Dot(whole, name) => Expr::Field(this.expr(whole)?.into(), this.text(name).into()),
                ExprData::Comma(first, second) => Expr::Sequence(this.expr(first)?.into(), this.expr(second)?.into()),
                ExprData::FunCall(callee, arguments) => this.call(callee, arguments)?,
            })
        })
    }

    fn call(&mut self, callee: &ast::FunIdentifier, arguments: &[ast::Expr]) -> Result<Expr> {
        let arguments: Vec<Expr> = arguments.iter().map(|argument| self.expr(argument)).collect::<Result<_>>()?;
        Ok(match &**callee {
            ast::FunIdentifierData::TypeSpecifier(ty) => match (self.ty(ty)?, &arguments[..]) {
                (Type::Number(scalar, 1, 1), &[Expr::Literal(_, value)]) => literal(scalar, value),
                (Type::Array(element, None), _) => {
                    Expr::Construct(Type::clone(&element).array(Some(arguments.len())), arguments)
                }
                (ty, _) => Expr::Construct(ty, arguments),
            },
            ast::FunIdentifierData::Expr(name) if matches!(***name, ExprData::Variable(_)) => {
                Expr::Call(self.syntax.tokens(name).start, arguments)
            }
            // `.length()` is the only method.
            ast::FunIdentifierData::Expr(_) => Expr::Construct(Type::Number(Scalar::Int, 1, 1), Vec::new()),
        })
    }
}
