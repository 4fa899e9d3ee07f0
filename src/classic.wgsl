#define_import_path bevy_shadecraft::classic

// The lighting models of Lambert, Phong 1975 and Blinn 1977. All directions are of unit length.

const LAMBERT: u32 = 0u;
const PHONG: u32 = 1u;
const BLINN_PHONG: u32 = 2u;

// The factors for the diffuse and the specular colour, each from 0 to 1.
fn classic_terms(model: u32, shininess: f32, normal: vec3<f32>, to_light: vec3<f32>, to_eye: vec3<f32>) -> vec2<f32> {
    let facing = saturate(dot(normal, to_light));
    let between = to_light + to_eye;
    let phong = dot(reflect(-to_light, normal), to_eye);
    let blinn = dot(normal, between) * inverseSqrt(max(dot(between, between), 1e-12));
    let highlight = pow(clamp(select(blinn, phong, model == PHONG), 1e-12, 1.0), shininess);
    // The models cut a highlight off where the surface turns away. This fades it over the last 7 degrees.
    return vec2(facing, highlight * min(8.0 * facing, 1.0) * f32(model != LAMBERT));
}
