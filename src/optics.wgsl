#define_import_path bevy_shadecraft::optics

// Reflection and refraction from a cube map. All directions are of unit length.

// Where to read a cube map for a direction in the world, as Bevy's skybox does.
fn cube_coordinates(direction: vec3<f32>) -> vec3<f32> {
    return vec3(direction.xy, -direction.z);
}

fn reflected_ray(to_eye: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    return reflect(-to_eye, normal);
}

// Bends the ray by Snell's law, into a medium of index `ior`. Beyond the critical angle the ray is reflected.
fn refracted_ray(to_eye: vec3<f32>, normal: vec3<f32>, ior: f32) -> vec3<f32> {
    let bent = refract(-to_eye, normal, 1.0 / ior);
    return select(bent, reflect(-to_eye, normal), dot(bent, bent) == 0.0);
}

// Schlick 1994, with the rise toward grazing angles scaled by `fresnel`.
fn reflected_share(head_on: vec3<f32>, fresnel: f32, to_eye: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    let grazing = 1.0 - saturate(dot(to_eye, normal));
    let squared = grazing * grazing;
    return mix(head_on, vec3(1.0), fresnel * squared * squared * grazing);
}

// The mip level for a ray, no finer than `blur` asks for. Call it from uniform control flow.
fn cube_level(ray: vec3<f32>, side: u32, blur: f32) -> f32 {
    let radians = max(length(dpdxFine(ray)), length(dpdyFine(ray)));
    // Below four texels a face, the cube itself would show.
    let coarsest = max(log2(f32(side)) - 2.0, 0.0);
    return max(log2(max(0.5 * f32(side) * radians, 1.0)), blur * coarsest);
}
