//! A compute shader that does nothing, in SPIR-V. The tests need no shader compiler that way.

/// The invocations of one work group.
const GROUP_SIZE: u32 = 64;

/// `variant` becomes the id of the function, so that no cache has seen the shader.
pub fn idle(variant: u32) -> Vec<u32> {
    let (void, signature, label, main) = (1, 2, 3, 4 + variant);
    let instructions: [(u32, &[u32]); 10] = [
        (17, &[1]),                                        // OpCapability Shader
        (14, &[0, 1]),                                     // OpMemoryModel Logical GLSL450
        (15, &[5, main, u32::from_le_bytes(*b"main"), 0]), // OpEntryPoint GLCompute
        (16, &[main, 17, GROUP_SIZE, 1, 1]),               // OpExecutionMode LocalSize
        (19, &[void]),                                     // OpTypeVoid
        (33, &[signature, void]),                          // OpTypeFunction
        (54, &[void, main, 0, signature]),                 // OpFunction
        (248, &[label]),                                   // OpLabel
        (253, &[]),                                        // OpReturn
        (56, &[]),                                         // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, main + 1, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    words
}
