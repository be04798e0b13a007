//! What GLSL's own variables and functions are, as far as a variant must know.

use fips_shim::wire::Stage;

use super::tree::Storage;
use super::types::{Scalar, Type};

pub fn variable(name: &str, stage: Stage) -> (Storage, Type) {
    let varying = if stage == Stage::Fragment { Storage::Input } else { Storage::Output };
    let (storage, ty) = match name {
        "gl_FragCoord" | "gl_Color" | "gl_SecondaryColor" | "gl_Vertex" => (Storage::Input, "vec4"),
        _ if name.starts_with("gl_MultiTexCoord") => (Storage::Input, "vec4"),
        "gl_Normal" | "gl_TessCoord" => (Storage::Input, "vec3"),
        "gl_PointCoord" | "gl_SamplePosition" => (Storage::Input, "vec2"),
        "gl_FrontFacing" => (Storage::Input, "bool"),
        "gl_VertexID" | "gl_InstanceID" | "gl_SampleID" | "gl_InvocationID" => (Storage::Input, "int"),
        "gl_GlobalInvocationID" | "gl_LocalInvocationID" | "gl_WorkGroupID" => (Storage::Input, "uvec3"),
        "gl_LocalInvocationIndex" => (Storage::Input, "uint"),
        "gl_FragColor" | "gl_FragData" | "gl_FrontColor" | "gl_BackColor" => (Storage::Output, "vec4"),
        "gl_FrontSecondaryColor" | "gl_BackSecondaryColor" => (Storage::Output, "vec4"),
        "gl_TexCoord" => (varying, "vec4"),
        "gl_FogFragCoord" => (varying, "float"),
        "gl_Position" => (Storage::Fixed, "vec4"),
        _ => (Storage::Fixed, ""),
    };
    let ty = Type::named(ty).unwrap_or(Type::Unknown);
    (storage, if matches!(name, "gl_FragData" | "gl_TexCoord") { ty.array(Some(8)) } else { ty })
}

pub enum Builtin {
    /// Each component of the result comes from that of the arguments. The number is its rough cost.
    PerComponent(f64),
    /// Each comes from all of them.
    Mixing(Type, f64),
    /// A texture's or an image's.
    Read(Type),
    /// It writes the arguments from that one on.
    Writes(usize),
    ImageStore,
    Atomic,
    /// A barrier, or what makes a primitive: it must run exactly when it did.
    Ordered,
}

pub fn function(name: &str, arguments: &[&Type]) -> Builtin {
    let first = arguments.first().map_or(Type::Unknown, |&first| first.clone());
    let float = Type::Number(Scalar::Float, 1, 1);
    match name {
        "abs" | "sign" | "floor" | "trunc" | "round" | "roundEven" | "ceil" | "fract" | "min" | "max" | "step"
        | "radians" | "degrees" | "fma" | "dFdx" | "dFdy" => Builtin::PerComponent(1.0),
        "clamp" | "mix" | "mod" | "fwidth" | "sqrt" | "inversesqrt" => Builtin::PerComponent(3.0),
        "sin" | "cos" | "exp" | "exp2" | "log" | "log2" | "smoothstep" => Builtin::PerComponent(8.0),
        "pow" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" => Builtin::PerComponent(16.0),
        "normalize" | "reflect" | "refract" | "faceforward" | "cross" => Builtin::Mixing(first, 10.0),
        "inverse" => Builtin::Mixing(first, 80.0),
        "length" | "distance" | "dot" | "determinant" => Builtin::Mixing(float, 5.0),
        "any" | "all" => Builtin::Mixing(Type::BOOL, 2.0),
        "modf" | "frexp" => Builtin::Writes(1),
        "uaddCarry" | "usubBorrow" | "umulExtended" | "imulExtended" => Builtin::Writes(2),
        "imageStore" => Builtin::ImageStore,
        "atomicCounter" => Builtin::Mixing(Type::Unknown, 20.0),
        _ if name.starts_with("atomic") || name.starts_with("imageAtomic") => Builtin::Atomic,
        _ if ["arrier", "Interlock", "Ordering"].iter().any(|part| name.contains(part)) => Builtin::Ordered,
        _ if name.starts_with("Emit") || name.starts_with("End") => Builtin::Ordered,
        _ => match read(name, &first).filter(|_| arguments.len() > 1) {
            Some(ty) => Builtin::Read(ty),
            None => Builtin::Mixing(Type::Unknown, 4.0),
        },
    }
}

fn read(name: &str, sampler: &Type) -> Option<Type> {
    let Type::Opaque(sampler) = sampler else { return None };
    let reads = ["texture", "texel", "shadow", "imageLoad"].iter().any(|start| name.starts_with(start));
    let asks = ["Size", "Query", "Samples"].iter().any(|part| name.contains(part));
    let scalar = match () {
        () if sampler.starts_with("is") || sampler.starts_with("ii") => Scalar::Int,
        () if sampler.starts_with('u') => Scalar::Uint,
        () => Scalar::Float,
    };
    // The old `shadow2D` gives a vector, and the same function of ES does not.
    let is_old = name.starts_with("shadow") && !name.ends_with("EXT") && !name.ends_with("NV");
    let is_scalar = sampler.ends_with("Shadow") && !is_old && !name.contains("Gather");
    (reads && !asks).then_some(Type::Number(scalar, if is_scalar { 1 } else { 4 }, 1))
}
