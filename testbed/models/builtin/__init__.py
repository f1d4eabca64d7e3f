"""These models come with the test-bed. They use the public interface and nothing more."""
