//go:build !linux

package bench

import "context"

// memory is the resident size.
func (m *meter) memory(ctx context.Context) (uint64, error) {
	info, err := m.MemoryInfoWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return info.RSS, nil
}
