"""The tabs of the People, Quality and Settings pages."""
