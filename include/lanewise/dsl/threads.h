#pragma once

#include <lanewise/dsl/val.h>
#include <lanewise/ir/attributes.h>

// Where a thread is, and how it works with others. A grid has groups, and a group has threads,
// which form subgroups of 32 lanes; a group's last subgroup may be short. Ids are i32.

namespace [[gnu::visibility("default")]] lanewise {

/// Within the group.
Val thread_id(SourceLocation where = SourceLocation::here());
/// Within the subgroup.
Val lane_id(SourceLocation where = SourceLocation::here());
/// Within the group.
Val subgroup_id(SourceLocation where = SourceLocation::here());
Val group_size(SourceLocation where = SourceLocation::here());
Val group_id(int axis = 0, SourceLocation where = SourceLocation::here());
Val group_count(int axis = 0, SourceLocation where = SourceLocation::here());

/// An integer as the kernel's index type, which is that of its views' extents.
Val to_index(const Operand& integer);
/// group_id() * group_size() + thread_id(), in the index type.
Val global_id(SourceLocation where = SourceLocation::here());

// All the lanes of a subgroup must make each of these calls together. A value that comes from a
// lane that does not exist is unspecified.

/// The value of the lane `lane` mod 32.
Val shuffle(const Operand& value, const Operand& lane);
/// The value of the lane whose number is this one's xor `mask`, which is below 32.
Val shuffle_xor(const Operand& value, const Operand& mask);
/// The value of the lane `distance` (below 32) lower or higher, or this one's if that is outside
/// 0 to 31.
Val shuffle_up(const Operand& value, const Operand& distance);
Val shuffle_down(const Operand& value, const Operand& distance);

/// A u32 with bit i set if the condition holds in lane i.
Val ballot(const Operand& condition);
Val subgroup_any(const Operand& condition);
Val subgroup_all(const Operand& condition);
/// A u32 with bit i set if lane i has this lane's value, an integer of 32 or 64 bits.
Val match(const Operand& value);
/// The same for the value's lowest `bits`, from 1 to 16. It takes a vote for each, which is far
/// quicker where many lanes differ.
Val match(const Operand& value, int bits);
/// Combines the lanes' values, in the same order on every device, and gives the result to all.
/// f16 and bf16 combine in f32 and round once.
Val subgroup_reduce(const Operand& value, Combine combine);

/// Waits for the subgroup's other lanes, and makes their earlier writes visible.
void subgroup_barrier(SourceLocation where = SourceLocation::here());
/// Likewise for the whole group. Control flow around it must be the same for all its threads.
void barrier(SourceLocation where = SourceLocation::here());
/// Makes the thread's earlier atomic reads acquire, and its later atomic writes release, as C++'s
/// `acq_rel` fence does. It does not keep a store before a later load.
void fence(Scope scope = Scope::device, SourceLocation where = SourceLocation::here());

}  // namespace lanewise
