package bench

import "context"

// memory is the resident size less what is mapped from files. The built-in schedulers run from the lab's binary,
// whose other programs would add the same large amount to each and flatten the ratios.
func (m *meter) memory(ctx context.Context) (uint64, error) {
	info, err := m.MemoryInfoExWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return info.RSS - info.Shared, nil
}
